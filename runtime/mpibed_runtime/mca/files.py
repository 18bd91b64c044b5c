"""Parameter files, including those given to `--tune`.

A line is `name = value`, or any number of `--mca name value` and `-x NAME[=value]`. A line that starts with
`#` is a comment. As in Open MPI, a `#` after `name =` is part of the value.
"""

from typing import NamedTuple

from mpibed_runtime.mca.help import HelpError

_MCA_OPTIONS = ("mca", "gmca", "omca", "prtemca", "pmixmca")


class ParameterFile(NamedTuple):
    values: dict[str, str]
    exports: list[str]  # the arguments of -x


def read_parameter_file(path: str) -> ParameterFile:
    """Read a file, in which the last line for a name wins. Raises OSError if it cannot be opened."""
    result = ParameterFile({}, [])
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                _read_line(line.strip(), result)
            except ValueError:
                raise HelpError(
                    "bad-param-line",
                    "A line of an MCA parameter file could not be read. Write `name = value`,\n"
                    "`--mca name value` or `-x NAME=value`, and save the file as UTF-8.\n\n"
                    f"  File: {path}\n  Line {number}: {line.strip()!r}",
                ) from None
    return result


def _read_line(line: str, result: ParameterFile) -> None:
    """Add what a line sets to `result`. Raises ValueError if the line is malformed."""
    if not line or line.startswith(("#", "//")):
        return
    if line.startswith("-"):
        _read_options(line, result)
        return
    name, value = (part.strip() for part in line.split("=", 1))
    if not name.isidentifier():
        raise ValueError(name)
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    result.values[name] = value[1:-1] if quoted else value


def _read_options(line: str, result: ParameterFile) -> None:
    import shlex  # few files have such lines, so keep this import out of a rank's start-up

    words = shlex.split(line, comments=True)
    while words:
        # If an option lacks its values, the unpacking raises ValueError.
        if words[0].lstrip("-") in _MCA_OPTIONS:
            _, name, value, *words = words
            result.values[name] = value
        elif words[0].lstrip("-") == "x":
            _, export, *words = words
            result.exports.append(export)
        else:
            raise ValueError(words[0])
