"""Reads a bash script far enough to find its mpirun commands and to edit their words. It runs nothing.

Every word keeps its place in the text, so an edit leaves the rest of the script as it was typed.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from mpibed_runtime.public import COMPILERS, Option, Segment, scan

LAUNCHER = r"\b(?:mpirun|mpiexec|orterun|prterun)"

_LONGEST_VALUE = 4096  # variables that double each other would fill the memory
_MOST_VARIABLES = 32  # in one word

_PIECE = r"""\$\([^()\n]*\)|\$\{[^{}\n]*\}|`[^`\n]*`|'[^']*'|"(?:\\.|[^"\\])*"|\\[^\n]|[^\s;&|()<>\\]"""
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]*)
    | (?P<heredoc><<-?[ \t]*['"]?(?P<mark>\w+)['"]?)
    | (?P<redirect>(?:\d*>>?&?|&>>?|\d*<+&?)[ \t]*(?:{_PIECE})*+)
    | (?P<word>(?:{_PIECE})++)
    | (?P<end>[;&|()\n])
    | \\\n""",
    re.VERBOSE | re.DOTALL,
)
_GAP = re.compile(r"(?:[ \t]|\\\n)*")
_JOINT = re.compile(r"(?:&&|;|\n)[ \t]*")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w{0,255}=")
_VARIABLE = re.compile(r"\$\{(\w+)(?::?[-=]([^}]*))?\}|\$(\w+)")
_LOOKUP = re.compile(r"(?:\$\(|`)\s*(?:which|command -v|type -p)\s+(\S+?)\s*[)`]")
# Words after which the real command is still to come.
_PREFIXES = {"!", "{", "do", "then", "else", "if", "while", "until", "export"}
_WRAPPERS = {"time", "timeout", "env", "exec", "nohup", "nice", "sudo", "stdbuf", "command"}
# The scanner knows Open MPI's options. It is given each of Hydra's as one of those, with as many values.
_HYDRA_OPTIONS = {
    f"{dashes}{name}": stand_in
    for stand_in, names in {
        "--host": "hosts",
        "--hostfile": "f",
        "--npernode": "ppn",
        "--pmixmca": "genv env",
        "--output-filename": "iface launcher genvlist envlist prepend-pattern outfile-pattern",
        "--tag-output": "l prepend-rank genvall genvnone envall envnone print-all-exitcodes",
    }.items()
    for name in names.split()
    for dashes in ("-", "--")
}


class Edit(NamedTuple):
    start: int
    stop: int
    text: str = ""


class Word(NamedTuple):
    """`text` has no quotes, and variables have the values that the script shows."""

    text: str
    start: int
    stop: int


@dataclass(frozen=True)
class ReportedCommand:
    """`words` begins with the program: what stands before it is in `prefix`, assignments included."""

    prefix: list[Word]
    words: list[Word]

    @property
    def name(self) -> str:
        return PurePosixPath(_LOOKUP.sub(r"\1", self.words[0].text)).name if self.words else ""

    @property
    def assignments(self) -> list[Word]:
        return [word for word in self.prefix if _ASSIGNMENT.match(word.text)]

    @property
    def is_launch(self) -> bool:
        return bool(re.fullmatch(LAUNCHER, self.name.partition(".")[0]))  # Debian has mpirun.openmpi

    @cached_property
    def segments(self) -> list[Segment]:
        return scan([_HYDRA_OPTIONS.get(word.text, word.text) for word in self.words[1:]])

    @property
    def options(self) -> list[Option]:
        return [option for segment in self.segments for option in segment.options]

    @property
    def sources(self) -> list[Word]:
        """The files that a compiler is given."""
        words = self.words[1:] if self.name in COMPILERS else []
        return [word for word in words if re.search(r"\.(c|cc|cpp|cxx|f|f90)$", word.text, re.IGNORECASE)]

    def values(self, option: str) -> list[str]:
        return [value for segment in self.segments for value in segment.values(option)]

    def words_of(self, part: Option | Segment) -> list[Word]:
        """Give an option with its values, or a program with its arguments."""
        return self.words[1 + part.start : 1 + part.stop]


def commands(script: str, known: dict[str, str] | None = None) -> list[ReportedCommand]:
    """List the simple commands, in order. `known` has the variables set so far, and is kept up to date."""
    known = {} if known is None else known
    found = []
    for tokens in _simple_commands(script):
        words = [Word(_expand(token[0], known), *token.span()) for token in tokens]
        start = _program_index(words)
        found.append(ReportedCommand(words[:start], words[start:]))
        if start == len(words):
            for word in found[-1].assignments:
                name, _, value = word.text[:_LONGEST_VALUE].partition("=")
                known[name] = value
    return found


def launches(script: str) -> list[ReportedCommand]:
    return [command for command in commands(script) if command.is_launch]


def spelled_out(script: str, known: dict[str, str] | None = None) -> str:
    """Replace each unquoted variable that holds several words, as in `mpirun $OPTIONS`, with those words."""
    edits = [
        Edit(word.start, word.stop, shlex.join(word.text.split()))
        for command in commands(script, dict(known or {}))
        for word in command.words
        if _VARIABLE.fullmatch(script, word.start, word.stop) and " " in word.text and "$" not in word.text
    ]
    return edited(script, edits)


def removal(script: str, words: list[Word]) -> Edit:
    """Take out a run of words, with the space or the line continuation after it."""
    gap = _GAP.match(script, words[-1].stop)
    assert gap
    return Edit(words[0].start, gap.end())


def command_removal(script: str, command: ReportedCommand) -> Edit:
    """Take out a whole command, with what joins it to the next."""
    edit = removal(script, command.prefix + command.words)
    joint = _JOINT.match(script, edit.stop)
    return edit._replace(stop=joint.end()) if joint else edit


def replacement(word: Word, text: str) -> Edit:
    return Edit(word.start, word.stop, shlex.quote(text))


def edited(script: str, edits: Iterable[Edit]) -> str:
    for start, stop, text in sorted(edits, reverse=True):
        script = script[:start] + text + script[stop:]
    return script


def _simple_commands(script: str) -> Iterator[list[re.Match[str]]]:
    """Yield the words of each command, without its redirections and here-documents."""
    words: list[re.Match[str]] = []
    marks: list[str] = []  # that end the here-documents which start after the current line
    position = 0
    while token := _TOKEN.search(script, position):
        position = token.end()
        if token["word"]:
            words.append(token)
        elif token["heredoc"]:
            marks.append(token["mark"])
        elif token["end"] and words:
            yield words
            words = []
        while marks and token["end"] == "\n":
            end = re.compile(rf"^\t*{marks.pop(0)}$", re.MULTILINE).search(script, position)
            position = end.end() if end else len(script)
    if words:
        yield words


def _expand(word: str, known: dict[str, str]) -> str:
    """Take the quotes off a word, and put in the values of the variables that are known."""
    if word.count("$") > _MOST_VARIABLES:
        return word

    def value(match: re.Match[str]) -> str:
        return known.get(match[1] or match[3]) or match[2] or match[0]

    def unquoted(piece: re.Match[str]) -> str:
        single_quoted, double_quoted = piece.groups()
        if single_quoted is not None:
            return single_quoted
        text = piece[0] if double_quoted is None else double_quoted
        return re.sub(r"\\(.)", r"\1", _VARIABLE.sub(value, text))

    return re.sub(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|(?:\\.|[^'"])+""", unquoted, word)


def _program_index(words: list[Word]) -> int:
    """Find a command's program, after any assignments, keywords, and wrappers with their options."""
    wrapped = False
    for index, word in enumerate(words):
        if PurePosixPath(word.text).name in _WRAPPERS:
            wrapped = True
        elif not (
            word.text in _PREFIXES
            or _ASSIGNMENT.match(word.text)
            or (wrapped and re.match(r"-|\d|SIG|KILL$|TERM$|INT$", word.text))
        ):
            return index
    return len(words)
