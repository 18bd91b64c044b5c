"""What a manual page promises of a placement, as checks on lines that the ranks print.

A hunt judges a launch with the very check that goes into the finding's `expect`, so the two cannot differ.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from mpibed.case.model import TextCheck
from mpibed.hunting.placement.request import Request, node_name
from mpibed.support.sections import listed
from mpibed_runtime.topology import Cpus, Level

Subject = Literal["ranks", "hosts", "cpus"]

UNBOUND = "all"
_HOST_AND_CPUS = "{host} cpus {cpus}"


class Rank(NamedTuple):
    """What one rank printed. `cpus` is a list of OS indexes with commas, or `UNBOUND`."""

    rank: str
    size: str
    program: str
    host: str
    cpus: str


class Promise(NamedTuple):
    subject: Subject
    words: str  # the promise, as a clause
    template: str  # the line that each rank prints, with fields of `Rank`
    check: TextCheck

    def lines(self, ranks: Iterable[Rank]) -> list[str]:
        return sorted(self.template.format(**rank._asdict()) for rank in ranks)

    def is_kept(self, ranks: Iterable[Rank]) -> bool:
        lines = self.lines(ranks)
        if self.check.lines is not None:
            return lines == sorted(listed(self.check.lines))
        output = "".join(f"{line}\n" for line in lines)
        return all(re.search(pattern, output, re.MULTILINE) for pattern in listed(self.check.matches))


def numbered(size: int) -> Promise:
    lines = [f"rank {rank} of {size}" for rank in range(size)]
    words = f"the job has {size} rank{'s' * (size != 1)}, numbered from 0"
    return Promise("ranks", words, "rank {rank} of {size}", TextCheck(lines=lines))


def in_blocks(counts: Sequence[int]) -> Promise:
    programs = [program for program, count in enumerate(counts, 1) for _ in range(count)]
    lines = [f"rank {rank} runs program {program}" for rank, program in enumerate(programs)]
    words = "each program gets the next block of ranks"
    return Promise("ranks", words, "rank {rank} runs program {program}", TextCheck(lines=lines))


def on_nodes(words: str, nodes: Iterable[int]) -> Promise:
    """`nodes` has the node of each rank in turn."""
    lines = [f"rank {rank} on {node_name(node)}" for rank, node in enumerate(nodes)]
    return Promise("hosts", words, "rank {rank} on {host}", TextCheck(lines=lines))


def shared_out(words: str, loads: Mapping[int, int]) -> Promise:
    lines = [node_name(node) for node, load in loads.items() for _ in range(load)]
    return Promise("hosts", words, "{host}", TextCheck(lines=lines))


def only_on(nodes: Iterable[int]) -> Promise:
    check = TextCheck(matches=_every_line(map(node_name, nodes)))
    return Promise("hosts", "ranks run only on the hosts that are allowed", "{host}", check)


def at_most_on(words: str, limits: Mapping[int, int]) -> Promise:
    patterns = [_at_most(limit, node_name(node)) for node, limit in limits.items()]
    return Promise("hosts", words, "{host}", TextCheck(matches=patterns))


def bound_exactly(words: str, request: Request, places: Iterable[tuple[int, Cpus]]) -> Promise:
    """`places` has the node and the CPUs of each rank in turn."""
    patterns = [
        f"^rank {rank} on {node_name(node)} cpus {_any_of(request, node, [cpus])}$"
        for rank, (node, cpus) in enumerate(places)
    ]
    return Promise("cpus", words, "rank {rank} on " + _HOST_AND_CPUS, TextCheck(matches=patterns))


def bound_to_one_of(words: str, request: Request, choices: Mapping[int, Sequence[Cpus]]) -> Promise:
    lines = (f"{node_name(node)} cpus {_any_of(request, node, sets)}" for node, sets in choices.items())
    return Promise("cpus", words, _HOST_AND_CPUS, TextCheck(matches=_every_line(lines)))


def bound_to_level(request: Request, level: Level) -> Promise:
    whole_node = level is Level.MACHINE
    words = "ranks are not bound" if whole_node else f"each rank is bound to one whole {level}"
    choices = {host.node: request.shapes[host.node].objects(level) for host in request.hosts}
    return bound_to_one_of(words, request, choices)


def bound_to_several(request: Request, count: int, level: Level) -> Promise:
    lines = []
    for host in request.hosts:
        objects = request.shapes[host.node].objects(level)
        cpus = rf"\d+(,\d+){{{count * len(objects[0]) - 1}}}"
        unbound = f"|{UNBOUND}" * (count == len(objects))
        lines.append(f"{node_name(host.node)} cpus ({cpus}{unbound})")
    words = f"each rank is bound to the CPUs of {count} {level}s"
    return Promise("cpus", words, _HOST_AND_CPUS, TextCheck(matches=_every_line(lines)))


def bound_within(words: str, request: Request, allowed: Mapping[int, Cpus]) -> Promise:
    lines = []
    for node, cpus in allowed.items():
        unbound = f"|{UNBOUND}" * _is_whole_node(request, node, cpus)
        lines.append(f"{node_name(node)} cpus ({_part_of(cpus)}{unbound})")
    return Promise("cpus", words, _HOST_AND_CPUS, TextCheck(matches=_every_line(lines)))


def at_most_within(words: str, request: Request, level: Level, limits: Mapping[int, int]) -> Promise:
    """`limits` has, by node, the most ranks that may be bound inside one object of the level."""
    patterns = [
        _at_most(limit, f"{node_name(node)} cpus {_part_of(cpus)}")
        for node, limit in limits.items()
        for cpus in request.shapes[node].objects(level)
    ]
    return Promise("cpus", words, _HOST_AND_CPUS, TextCheck(matches=patterns))


def apart() -> Promise:
    twice = r"^(\S+) cpus .*\b(\d+)\b[\s\S]*^\1 cpus .*\b\2\b"
    check = TextCheck(matches=rf"\A(?![\s\S]*{twice})")
    return Promise("cpus", "no two ranks are bound to the same CPU", _HOST_AND_CPUS, check)


def _every_line(patterns: Iterable[str]) -> str:
    return rf"\A(({'|'.join(patterns)})\n)+\Z"


def _at_most(limit: int, line: str) -> str:
    return rf"\A(?!(?>[\s\S]*?^{line}$){{{limit + 1}}})"


def _any_of(request: Request, node: int, sets: Sequence[Cpus]) -> str:
    texts = [",".join(map(str, sorted(cpus))) for cpus in sets]
    texts += [UNBOUND] * any(_is_whole_node(request, node, cpus) for cpus in sets)
    return texts[0] if len(texts) == 1 else f"({'|'.join(texts)})"


def _part_of(cpus: Cpus) -> str:
    return rf"(({'|'.join(map(str, sorted(cpus)))})\b,?)+"


def _is_whole_node(request: Request, node: int, cpus: Cpus) -> bool:
    return len(cpus) == request.shapes[node].count(Level.PU)
