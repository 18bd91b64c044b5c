"""Finds the stand-ins that a script names, in its own text or in the scripts among its files."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mpibed.stand_ins.catalogue import FAMILY

Files = Mapping[PurePosixPath, str | bytes | Path]

_LONGEST_SCRIPT = 1 << 16
_SOURCES = {".c", ".cc", ".cpp", ".cxx", ".f", ".f90"}
_NO_SCRIPTS = _SOURCES | {".h", ".hpp", ".md", ".log", ".out", ".xml", ".json", ".yaml"}

_HINT = re.compile(r"osu_|_c\b")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_WORD = re.compile(r"""(?P<output>>\s*["']?|\btee\s+)?(?P<word>[^\s;|&<>()\[\]'"`=,:]+)""")
# As in `osu_$name` or `osu_i{bcast,reduce}`.
_COMPUTED = re.compile(r"(osu_\w*)[${]")
# The output of a compiler, or the target of a Makefile's rule.
_BUILT = re.compile(r"""\s-o\s*["']?(?:\S*/)?(\w+)["']?(?!\S)|^(\w+) *:""", re.MULTILINE)
_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})/")
_PLAIN_PATH = re.compile(r"(?:[\w.+-]+/+)+\w+")
# After any of these, a path may lead elsewhere than it does at the start, or to a file that the script made.
_MOVES_OR_BUILDS = re.compile(r"\b(cd|pushd|c?make|tar|unzip|git|mkdir|cp|ln|mv|wdir|wd)\s")
_PATH_ENDS_IN_VARIABLE = re.compile(r"""/["']?\$""")


class Mention(NamedTuple):
    name: str
    word: str  # as it was typed, with its directories
    # Whether the script may put a directory before it, or means another place than the word seems to.
    is_uncertain: bool

    @property
    def in_home(self) -> str | None:
        """Its path from the home directory, if it is a path and is sure to lie there."""
        home = _HOME.match(self.word)
        path = f"./{self.word[home.end() :]}" if home else self.word
        is_plain = _PLAIN_PATH.fullmatch(path) and ".." not in path.split("/")
        return path if is_plain and not self.is_uncertain else None


def mentions(script: str, files: Files) -> list[Mention]:
    """Leave out the programs that the script builds, and those of which `files` has a copy or a source."""
    text = "\n".join([script, *_scripts(files)])
    if not _HINT.search(text):
        return []
    text = _COMMENT.sub("", text)
    own = {path.stem if path.suffix.lower() in _SOURCES else path.name for path in files}
    own |= {name for names in _BUILT.findall(text) for name in names}
    moves, has_variable = bool(_MOVES_OR_BUILDS.search(text)), bool(_PATH_ENDS_IN_VARIABLE.search(text))
    found = []
    for word in dict.fromkeys(match["word"] for match in _WORD.finditer(text) if not match["output"]):
        directory, slash, last = word.rpartition("/")
        computed = _COMPUTED.match(last)
        names = [name for name in FAMILY if name.startswith(computed[1])] if computed else [last]
        uncertain = moves if slash else has_variable
        found += [Mention(name, directory + slash + name, uncertain) for name in names if name in FAMILY]
    return [mention for mention in found if mention.name not in own]


def files_of_command(argv: Sequence[str], directory: Path) -> Files:
    """Give the files of a command in the user's directory. Those that it does not name count as empty."""
    named = {PurePosixPath(word): directory / word for word in argv if os.path.isfile(directory / word)}
    return {PurePosixPath(name): "" for name in os.listdir(directory)} | named


def _scripts(files: Files) -> Iterator[str]:
    for path, source in files.items():
        if path.suffix.lower() in _NO_SCRIPTS:
            continue
        if isinstance(source, Path):
            if not os.access(source, os.R_OK):
                continue
            with source.open("rb") as file:
                source = file.read(_LONGEST_SCRIPT)
        start = source[:_LONGEST_SCRIPT]
        text = start if isinstance(start, str) else start.decode(errors="replace")
        if "\0" not in text:
            yield text
