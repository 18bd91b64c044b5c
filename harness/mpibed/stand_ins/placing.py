"""Puts the stand-ins that a script names where it will look for them.

A bare name is found at the end of PATH, so a real program of that name wins. A path within a run's own home
becomes a file. Any other path is not ours to write to. For those, a small launcher goes in front of the
target's, and hands it the stand-in wherever an argument is such a path and no file is there.
"""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from mpibed.backends.base import File, Nodes
from mpibed.stand_ins import building
from mpibed.stand_ins.catalogue import FAMILY
from mpibed.stand_ins.mentions import Files, Mention, files_of_command, mentions
from mpibed.support.tools import LAUNCHERS

_LAUNCHER = """\
#!/bin/sh
for word; do
    shift
    case $word in
    -* | *=* | *' '*) ;;
    */*) [ -e "$word" ] || [ ! -f {programs}/"${{word##*/}}" ] || word={programs}/${{word##*/}} ;;
    esac
    set -- "$@" "$word"
done
here={here}
PATH=${{PATH%%"$here":*}}${{PATH#*"$here":}} exec "${{0##*/}}" "$@"
"""
_PRINT_MISSING = 'for word; do command -v "$word" >/dev/null || echo "$word"; done'


class StandIns:
    """`path_before` and `path_after` go on PATH, around everything else. Then `install` fills them."""

    def __init__(self, nodes: Nodes, named: list[Mention], *, owns_home: bool) -> None:
        self._nodes = nodes
        self._named = named
        self._owns_home = owns_home
        self.are_named = bool(named)
        folder = nodes.root / "stand-ins"
        self._sources, self._programs, self._launchers = (
            folder / "sources",
            folder / "bin",
            folder / "launchers",
        )
        self.path_before = (self._launchers,) if any(map(self._needs_launcher, named)) else ()
        self.path_after = (self._programs,) if named or not owns_home else ()

    @classmethod
    def for_script(cls, nodes: Nodes, script: str, files: Files) -> "StandIns":
        return cls(nodes, mentions(script, files), owns_home=True)

    @classmethod
    def for_command(cls, nodes: Nodes, argv: Sequence[str], home: Path) -> "StandIns":
        """For a command in the user's own directory. It may be a shell, so every stand-in is on PATH."""
        return cls(nodes, mentions(" ".join(argv), files_of_command(argv, home)), owns_home=False)

    def install(self) -> None:
        """Call it once the nodes have their environment. Raise `Skip` if there is no compiler."""
        if not self.path_after:
            return
        missing = self._missing([mention.word for mention in self._named])
        wanted = [each for each in self._named if each.word in missing or each.is_uncertain]
        names = {mention.name for mention in wanted}
        building.put_sources(self._nodes, self._sources)
        if names:
            building.build(self._nodes, names, self._sources, self._programs)
        if self._owns_home:
            self._copy_into_home(wanted)
        else:
            late = {name: building.built_on_first_use(name, self._sources) for name in FAMILY.keys() - names}
            self._nodes.put({self._programs / name: file for name, file in late.items()})
        if any(map(self._needs_launcher, wanted)):
            self._put_launchers()

    def command(self, argv: Sequence[str], home: Path) -> list[str]:
        """Give a command with the stand-in as its program, if its own is a path to one that is not there."""
        name = PurePosixPath(argv[0]).name
        is_lacking = "/" in argv[0] and not os.path.exists(home / argv[0])
        if is_lacking and any(mention.name == name for mention in self._named):
            return [str(self._programs / name), *argv[1:]]
        return list(argv)

    def _needs_launcher(self, mention: Mention) -> bool:
        if "/" not in mention.word:
            return mention.is_uncertain
        return not (self._owns_home and mention.in_home)

    def _missing(self, words: list[str]) -> list[str]:
        """Give the names and paths that lead to no program on the nodes."""
        if not words:
            return []
        return self._nodes.set_up(
            "look for programs", ["sh", "-c", _PRINT_MISSING, "sh", *words]
        ).splitlines()

    def _copy_into_home(self, wanted: list[Mention]) -> None:
        commands = []
        for mention in wanted:
            if mention.in_home:
                path = self._nodes.home / mention.in_home
                commands += [
                    ["mkdir", "-p", str(path.parent)],
                    ["cp", str(self._programs / mention.name), str(path)],
                ]
        if commands:
            self._nodes.set_up("place the stand-ins", ["sh", "-c", " && ".join(map(shlex.join, commands))])

    def _put_launchers(self) -> None:
        quoted = {"programs": shlex.quote(str(self._programs)), "here": shlex.quote(str(self._launchers))}
        script = File(_LAUNCHER.format_map(quoted).encode(), executable=True)
        present = LAUNCHERS.difference(self._missing(sorted(LAUNCHERS)))
        self._nodes.put({self._launchers / name: script for name in present})
