"""The picture of a hang: where each rank is, and what that adds up to."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from mpibed_runtime.topology import format_cpu_list

DEADLOCK_HEADLINE = "Deadlock: every rank is blocked, and no message is in flight."
TIME_LIMIT_HEADLINE = "The job has passed its time limit. This is where each rank is."

_MAX_WAITS_SHOWN = 4
_FENCES = ("MPI_Init", "MPI_Finalize")

Lock = tuple[int, int]  # a window's context, and a target


class Wait(NamedTuple):
    """One pending request. `peer` is the world rank that must act for it to complete, if that is known."""

    text: str
    peer: int | None
    lock: Lock | None = None  # whoever holds it must act


class Collective(NamedTuple):
    context: int  # the same on every member of the communicator
    communicator: str
    size: int
    name: str  # with its root, if it has one


class Call(NamedTuple):
    """Where one thread is. `name` is empty outside MPI; `place` is the program's file and line."""

    name: str
    place: str
    source: str
    waits: list[Wait]
    collective: Collective | None
    locks: list[Lock]  # that the rank holds

    def plain(self) -> tuple[Any, ...]:
        collective = self.collective and tuple(self.collective)
        return *self[:3], list(map(tuple, self.waits)), collective, self.locks

    @classmethod
    def of(cls, plain: tuple[Any, ...]) -> "Call":
        name, place, source, waits, collective, locks = plain
        waits = [Wait(*each) for each in waits]
        return cls(name, place, source, waits, collective and Collective(*collective), locks)


def draw(
    headline: str, calls: Mapping[int, list[Call]], others: Mapping[int, str], host_of: Callable[[int], str]
) -> str:
    """Describe a job. `others` says what became of each rank that has no `calls`."""
    lines = [headline, ""]
    for rank in sorted({*calls, *others}):
        title = f"  rank {rank} on {host_of(rank)}: "
        if rank in calls:
            lines += [line for call in calls[rank] for line in _call_lines(title, call)]
        else:
            lines.append(title + others[rank])
    findings = [*_collectives(calls), *_cycle(calls), *_finalized(calls)]
    return "\n".join([*lines, "", *findings]).rstrip()


def _call_lines(title: str, call: Call) -> Iterator[str]:
    on = f" on {call.collective.communicator}" if call.collective else ""
    yield title + (f"in {call.name}{on}" if call.name else "running, outside MPI") + f", at {call.place}"
    if call.source:
        yield f"      {call.source}"
    for wait in call.waits[:_MAX_WAITS_SHOWN]:
        yield f"    waits for {wait.text}"
    if len(call.waits) > _MAX_WAITS_SHOWN:
        yield f"    and for {len(call.waits) - _MAX_WAITS_SHOWN} more"


def _collectives(calls: Mapping[int, list[Call]]) -> Iterator[str]:
    entered: dict[int, dict[str, list[int]]] = {}
    communicators: dict[int, Collective] = {}
    for rank in sorted(calls):
        for collective in filter(None, (call.collective for call in calls[rank])):
            entered.setdefault(collective.context, {}).setdefault(collective.name, []).append(rank)
            communicators.setdefault(collective.context, collective)
    for context, by_name in entered.items():
        _, communicator, size, name = communicators[context]
        if len(by_name) > 1:
            parts = "; ".join(f"{_ranks(ranks)} in {name}" for name, ranks in by_name.items())
            yield f"Mismatched collective on {communicator}: {parts}."
        elif len(by_name[name]) < size:
            inside = _ranks(by_name[name])
            yield f"Incomplete collective on {communicator}: of {size} ranks, only {inside} in {name}."


def _awaited(calls: Mapping[int, list[Call]]) -> dict[int, list[int]]:
    """Give, for each rank, the ranks that it waits for."""
    holders: dict[Lock | None, list[int]] = {}
    for rank in calls:
        for lock in {lock for call in calls[rank] for lock in call.locks}:
            holders.setdefault(lock, []).append(rank)
    awaited = {}
    for rank in calls:
        waits = [wait for call in calls[rank] for wait in call.waits]
        peers = {peer for wait in waits for peer in holders.get(wait.lock, [wait.peer])}
        awaited[rank] = sorted(calls.keys() & peers)
    return awaited


def _cycle(calls: Mapping[int, list[Call]]) -> Iterator[str]:
    """Name one cycle of ranks that wait for each other, by a depth-first search."""
    edges = {rank: iter(peers) for rank, peers in _awaited(calls).items()}
    for start in sorted(edges):
        path = {start: None}
        while path:
            peer = next(edges[next(reversed(path))], None)
            if peer is None:
                path.popitem()
            elif peer in path:
                ring = list(path)[list(path).index(peer) :]
                yield "Wait cycle: " + " -> ".join(f"rank {rank}" for rank in [*ring, peer]) + "."
                return
            else:
                path[peer] = None


def _finalized(calls: Mapping[int, list[Call]]) -> Iterator[str]:
    for fence in _FENCES:
        inside = [rank for rank in calls if any(call.name == fence for call in calls[rank])]
        if 0 < len(inside) < len(calls):
            yield f"{_ranks(inside).capitalize()} in {fence}, which waits for every other rank."


def _ranks(ranks: list[int]) -> str:
    return f"rank {ranks[0]} is" if len(ranks) == 1 else f"ranks {format_cpu_list(ranks)} are"
