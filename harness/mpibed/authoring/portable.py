"""Takes out of a reporter's commands what makes sense only on the reporter's machine."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from mpibed.authoring.script import (
    Edit,
    ReportedCommand,
    Word,
    command_removal,
    commands,
    edited,
    removal,
    replacement,
)
from mpibed_runtime.public import COMPILERS

PYTHON = re.compile(r"python[\d.]*")

# The target supplies the installation, and the back end the directories.
_OWN_VARIABLE = re.compile(r"((LD_LIBRARY_|MAN|PYTHON)?PATH|(OPAL|PRTE|PMIX)_PREFIX|LD_PRELOAD|HOME|TMPDIR)=")
_OWN_COMMANDS = ("cd", "pushd", "module", "ml", "source", "spack", "conda", "make")
_MPI_VARIABLE = re.compile(r"(OMPI|PRTE|PMIX|UCX|UCC|FI|PSM\d|HWLOC)_")
_REDIRECTION = re.compile(r"(?<=[<>] |.[<>])/(?!dev/)[\w./-]*/(?=[\w.-]+(\s|$))")


def portable(script: str) -> str:
    """Nothing in the result leads to the reporter's installation of MPI and Python, or their directories."""
    script = edited(script, (edit for command in commands(script) for edit in _edits(script, command)))
    return _REDIRECTION.sub("", script).strip("\n")


def tidied(script: str) -> str:
    """Export MPI's variables where they are only set, as in a pasted `env`. Drop others that nothing uses."""
    edits = []
    used = set(re.findall(r"\$\{?(\w+)|(?:-x|export) (\w+)(?![\w=])", script))
    names = {name for pair in used for name in pair}
    for command in commands(script):
        if command.words or command.prefix != command.assignments:
            continue
        if any(_MPI_VARIABLE.match(word.text) for word in command.prefix):
            edits.append(Edit(command.prefix[0].start, command.prefix[0].start, "export "))
        elif names.isdisjoint(word.text.partition("=")[0] for word in command.prefix):
            edits.append(command_removal(script, command))
    # A job in the background would be killed when the script ends.
    return re.sub(r"(?<!&)&$", "", edited(script, edits)).rstrip()


def _edits(script: str, command: ReportedCommand) -> Iterator[Edit]:
    own = [word for word in command.assignments if _OWN_VARIABLE.match(word.text)]
    is_plain = all(word.text == "export" or word in command.assignments for word in command.prefix)
    if is_plain and (command.name in _OWN_COMMANDS or (not command.words and own == command.assignments)):
        yield command_removal(script, command)
        return
    yield from (removal(script, [word]) for word in own)
    if command.is_launch or command.name in COMPILERS:
        if "/" in command.words[0].text or "." in command.name:
            yield replacement(command.words[0], command.name.partition(".")[0])
        yield from (removal(script, [word]) for word in command.prefix if word.text == "sudo")
    if command.is_launch:
        yield from _launch_edits(script, command)


def _launch_edits(script: str, launch: ReportedCommand) -> Iterator[Edit]:
    for option in (option for option in launch.options if option.complete and option.values):
        words, value = launch.words_of(option), option.values[-1]
        elsewhere = option.name == "wdir" and value.startswith("/") and value != "/tmp"
        if option.name == "prefix" or elsewhere or (option.name == "x" and _OWN_VARIABLE.match(value)):
            yield removal(script, words)
        elif option.values[0].endswith("_agent") and re.match(r"/\S*/[rs]sh\b", value):
            yield replacement(words[-1], re.sub(r"^/\S*/", "", value))  # the nodes' own is on PATH
    programs = (word for segment in launch.segments for word in launch.words_of(segment))
    yield from (replacement(word, "python") for word in programs if _is_other_python(word))


def _is_other_python(word: Word) -> bool:
    return word.text not in ("python", "python3") and bool(PYTHON.fullmatch(PurePosixPath(word.text).name))
