"""Cut mpirun's command line into options and programs, without judging them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mpibed_runtime.launch.options.table import Spec, spellings
from mpibed_runtime.series.placement import LauncherKind, PlacementProfile


class Option(NamedTuple):
    """One option as typed: it and its values are `argv[start:stop]`.

    `name` is its usual spelling without dashes: `-n`, `-c` and `--np` are all "np". `spec` is None for
    an option that mpirun does not know, which is taken to have no value.
    """

    name: str
    values: tuple[str, ...]
    start: int
    stop: int
    spec: Spec | None

    @property
    def complete(self) -> bool:
        return self.spec is not None and len(self.values) == self.spec.arity


class Segment(NamedTuple):
    """What stands between two `:`. The program and its arguments are `argv[start:stop]`, and may be empty."""

    options: tuple[Option, ...]
    start: int
    stop: int

    def values(self, name: str) -> list[str]:
        """Return the value of each use of an option that takes one."""
        return [option.values[0] for option in self.options if option.name == name and option.values]


def scan(argv: Sequence[str], profile: PlacementProfile | None = None) -> list[Segment]:
    """Split the words after `mpirun`. This never fails. Without a profile, it knows both series' options."""
    if profile is None:
        known = spellings(LauncherKind.ORTE) | spellings(LauncherKind.PRRTE)
    else:
        known = spellings(profile.launcher)
    uses_getopt = profile is None or profile.uses_getopt
    segments, position = [], 0
    while position <= len(argv):  # at the very end too, so that there is always at least one segment
        options = []
        while position < len(argv) and _is_option(argv[position]):
            options.append(_option(argv, position, known, uses_getopt))
            position = options[-1].stop
        start = position
        if start < len(argv) and argv[start] == "--":  # it only marks the end of the options
            start += 1
        stop = next((at for at in range(start, len(argv)) if argv[at] == ":"), len(argv))
        segments.append(Segment(tuple(options), start, stop))
        position = stop + 1
    return segments


def _is_option(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


def _option(argv: Sequence[str], start: int, known: Mapping[str, Spec], uses_getopt: bool) -> Option:
    name = argv[start].removeprefix("-").removeprefix("-")  # one dash is as good as two
    values = []
    if uses_getopt and "=" in name:
        name, _, attached = name.partition("=")
        values.append(attached)
    spec = known.get(name)
    if spec is None and uses_getopt and len(name) > 1:
        # getopt takes any abbreviation that fits only one option.
        candidates = {each for spelling, each in known.items() if spelling.startswith(name)}
        spec = candidates.pop() if len(candidates) == 1 else None
    if spec is None:
        return Option(name, (), start, start + 1, None)
    missing = max(0, spec.arity - len(values))
    following = argv[start + 1 : start + 1 + missing]
    return Option(spec.name, (*values, *following), start, start + 1 + len(following), spec)
