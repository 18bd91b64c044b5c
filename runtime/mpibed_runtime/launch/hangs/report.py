"""The report of a hang: where each rank is, and what follows from that, such as a wait cycle."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from mpibed_runtime.topology import format_cpu_list

DEADLOCK_HEADLINE = "Deadlock: every rank is blocked, and no message is in flight."
TIME_LIMIT_HEADLINE = "The job has passed its time limit. This is where each rank is."

_MAX_WAITS_SHOWN = 4
_MAX_APART = 8
_FENCES = ("MPI_Init", "MPI_Finalize")

Lock = tuple[int, int]  # a one-sided lock: the window's context id, and the target rank


class Wait(NamedTuple):
    """One pending request. `peer` is the world rank that must act for it to complete, if that is known."""

    text: str
    peer: int | None
    lock: Lock | None = None  # set if the request waits for a lock; then the holder must act


class Collective(NamedTuple):
    """The collective operation that a thread is in."""

    context: int  # the same on every member of the communicator
    communicator: str
    size: int
    name: str  # with its root, if it has one


class ThreadState(NamedTuple):
    """Where one thread is. `name` is empty outside MPI; `place` is the program's file and line."""

    name: str
    place: str
    source: str
    waits: list[Wait]
    collective: Collective | None
    locks: list[Lock]  # that the rank holds

    def plain(self) -> tuple[Any, ...]:
        """Convert to plain tuples, which a message can hold. `from_plain` converts back."""
        waits = [tuple(wait) for wait in self.waits]
        collective = tuple(self.collective) if self.collective else None
        return self.name, self.place, self.source, waits, collective, self.locks

    @classmethod
    def from_plain(cls, plain: tuple[Any, ...]) -> "ThreadState":
        name, place, source, waits, collective, locks = plain
        waits = [Wait(*each) for each in waits]
        return cls(name, place, source, waits, Collective(*collective) if collective else None, locks)


def draw(
    headline: str,
    calls: Mapping[int, list[ThreadState]],
    others: Mapping[int, str],
    host_of: Callable[[int], str],
) -> str:
    """Describe a job. `others` says what became of each rank that has no `calls`."""
    lines = [headline, ""]
    for ranks in _alike(calls, others):
        first, hosts = ranks[0], list(dict.fromkeys(map(host_of, ranks)))
        where = ", ".join(hosts) if len(hosts) <= _MAX_APART else f"{len(hosts)} nodes"
        title = f"  {'ranks' if ranks[1:] else 'rank'} {format_cpu_list(ranks)} on {where}: "
        if first not in calls:
            lines.append(title + others[first])
        for thread, call in enumerate(calls.get(first, [])):
            waits = [
                f"{f'rank {rank} ' if ranks[1:] else ''}waits for {wait.text}"
                for rank in ranks
                for wait in calls[rank][thread].waits
            ]
            lines += _call_lines(title, call, waits)
    findings = [*_collectives(calls), *_cycle(calls), *_in_fences(calls)]
    return "\n".join([*lines, "", *findings]).rstrip()


def _alike(calls: Mapping[int, list[ThreadState]], others: Mapping[int, str]) -> list[list[int]]:
    """Group the ranks that are at the same place. A few stay apart, to show what each waits for."""
    groups: dict[object, list[int]] = {}
    for rank in sorted({*calls, *others}):
        groups.setdefault(tuple(map(_doing, calls[rank])) if rank in calls else others[rank], []).append(rank)
    apart = [[rank] for ranks in groups.values() if len(ranks) <= _MAX_APART for rank in ranks]
    return sorted([*apart, *(ranks for ranks in groups.values() if len(ranks) > _MAX_APART)])


def _doing(call: ThreadState) -> str:
    on = f" on {call.collective.communicator}" if call.collective else ""
    return f"in {call.name}{on}, at {call.place}" if call.name else f"running, outside MPI, at {call.place}"


def _call_lines(title: str, call: ThreadState, waits: list[str]) -> Iterator[str]:
    yield title + _doing(call)
    if call.source:
        yield f"      {call.source}"
    yield from (f"    {wait}" for wait in waits[:_MAX_WAITS_SHOWN])
    if len(waits) > _MAX_WAITS_SHOWN:
        yield f"    and for {len(waits) - _MAX_WAITS_SHOWN} more"


def _collectives(calls: Mapping[int, list[ThreadState]]) -> Iterator[str]:
    """Name each communicator whose ranks are in different collectives, or are not all in one."""
    entered: dict[int, dict[str, list[int]]] = {}  # context -> operation -> the ranks that are in it
    communicators: dict[int, Collective] = {}
    for rank in sorted(calls):
        for call in calls[rank]:
            if collective := call.collective:
                by_name = entered.setdefault(collective.context, {})
                by_name.setdefault(collective.name, []).append(rank)
                communicators.setdefault(collective.context, collective)
    for context, by_name in entered.items():
        _, communicator, size, name = communicators[context]
        if len(by_name) > 1:
            parts = "; ".join(f"{_ranks(ranks)} in {name}" for name, ranks in by_name.items())
            yield f"Mismatched collective on {communicator}: {parts}."
        elif len(by_name[name]) < size:
            inside = _ranks(by_name[name])
            yield f"Incomplete collective on {communicator}: of {size} ranks, only {inside} in {name}."


def _awaited(calls: Mapping[int, list[ThreadState]]) -> dict[int, list[int]]:
    """Give, for each rank, the ranks that it waits for."""
    holders: dict[Lock, set[int]] = {}
    for rank, threads in calls.items():
        for call in threads:
            for lock in call.locks:
                holders.setdefault(lock, set()).add(rank)
    awaited = {}
    for rank, threads in calls.items():
        peers: set[int] = set()
        for wait in chain.from_iterable(call.waits for call in threads):
            if wait.lock in holders:
                peers |= holders[wait.lock]
            elif wait.peer is not None:
                peers.add(wait.peer)
        awaited[rank] = sorted(calls.keys() & peers)
    return awaited


def _cycle(calls: Mapping[int, list[ThreadState]]) -> Iterator[str]:
    """Name one cycle of ranks that wait for each other, by a depth-first search."""
    # The iterators are shared by all searches, so that each edge is followed only once.
    unfollowed = {rank: iter(peers) for rank, peers in _awaited(calls).items()}
    for start in sorted(unfollowed):
        path, on_path = [start], {start}
        while path:
            current = path[-1]
            peer = next(unfollowed[current], None)
            if peer is None:
                on_path.remove(path.pop())
            elif peer in on_path:
                cycle = [*path[path.index(peer) :], peer]
                yield "Wait cycle: " + " -> ".join(f"rank {rank}" for rank in cycle) + "."
                return
            else:
                path.append(peer)
                on_path.add(peer)


def _in_fences(calls: Mapping[int, list[ThreadState]]) -> Iterator[str]:
    """Name the ranks that wait in MPI_Init or MPI_Finalize while others are elsewhere."""
    for fence in _FENCES:
        inside = [rank for rank in calls if any(call.name == fence for call in calls[rank])]
        if 0 < len(inside) < len(calls):
            yield f"{_ranks(inside).capitalize()} in {fence}, which waits for every other rank."


def _ranks(ranks: list[int]) -> str:
    return f"rank {ranks[0]} is" if len(ranks) == 1 else f"ranks {format_cpu_list(ranks)} are"
