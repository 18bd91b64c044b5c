"""Reads the values of options as mpirun does: words, numbers, lists of hosts, and files."""

from collections.abc import Iterable

from mpibed_runtime.mca.help import HelpError

_MAX_DIGITS = 9  # so that the number fits a C int

MAX_FILE_BYTES = 1 << 20


def completed(word: str, choices: Iterable[str]) -> str | None:
    """Spell out an abbreviation: return the first choice that starts with the word, in any case."""
    return next((choice for choice in choices if word and choice.startswith(word.lower())), None)


def whole_number(text: str) -> int | None:
    """Read plain digits. Return None for anything else, including a sign."""
    if text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS:
        return int(text)
    return None


def named_hosts(values: Iterable[str]) -> dict[str, int | None]:
    """Read the values of --host, such as `n1:4,n2`. Return each host's slots, in order of first mention.

    A name alone is one slot, and the mentions of one host add up. `:*` or `:auto` gives None: one per core.
    """
    hosts: dict[str, int | None] = {}
    for entry in host_entries(values):
        name, colon, count = (part.strip() for part in entry.partition(":"))
        if count in ("*", "auto"):
            hosts[name] = None
            continue
        slots = whole_number(count) if colon else 1
        if not name or slots is None:
            raise HelpError(
                "bad-host", f"--host takes NAME or NAME:SLOTS, such as n1:4, but was given {entry!r}."
            )
        hosts[name] = (hosts.get(name) or 0) + slots
    return hosts


def host_entries(values: Iterable[str]) -> list[str]:
    """Split the values of --host into entries of the form NAME or NAME:SLOTS."""
    entries = (entry.strip() for entry in ",".join(values).split(","))
    return [entry for entry in entries if entry]


def read_lines(path: str, kind: str, status: int = 1) -> list[tuple[int, str]]:
    """Read a hostfile, rankfile or application file: return the numbered lines that hold more than a comment.

    `kind` names the file in an error, and `status` is that error's exit status.
    """
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        text = data.decode("utf-8-sig")
    except (OSError, ValueError) as error:
        message = f"mpirun was unable to open the {kind} {path}: {_cause(error)}."
        raise HelpError("no-file", message, status) from None
    lines = [line.partition("#")[0].strip() for line in text.splitlines()]
    return [(number, line) for number, line in enumerate(lines, start=1) if line]


def _cause(error: OSError | ValueError) -> str | None:
    if isinstance(error, OSError):
        return error.strerror
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    return str(error)
