"""Finds the first decision that two runs of a case made differently."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from mpibed.results import Decision, Run

Pair = tuple[Run, Run]

_LAUNCHER = -1  # in place of a rank


class Difference(NamedTuple):
    """One decision as each of two runs made it, or None for a run that never did.

    If both made it, but at different moments, `after` has the decision that came before it in each run.
    """

    ranks: list[int]
    decisions: tuple[Decision | None, Decision | None]
    after: tuple[Decision | None, Decision | None] | None = None


def misplaced_ranks(runs: Pair) -> list[int]:
    """List the ranks that the two runs put on different nodes or CPUs, or that only one started."""
    if not all(run.ranks for run in runs):
        return []
    shown = ["host"] if any("cpus" in run.unseen for run in runs) else ["host", "cpus"]
    first, second = ({facts["rank"]: [facts[each] for each in shown] for facts in run.ranks} for run in runs)
    return sorted(rank for rank in first.keys() | second.keys() if first.get(rank) != second.get(rank))


def first_difference(runs: Pair) -> Difference | None:
    """Find the earliest difference in what was chosen or when; failing that, in the priorities bid."""
    first, second = map(_by_rank, runs)
    # A real release does not say when it decided, so its order means nothing.
    ordered = all(run.target_kind == "python" for run in runs)
    for view in (_chosen if ordered else _chosen_but_for_ties, _priorities):
        found = {}  # rank -> the position of its first difference, and that difference
        for rank in sorted(first.keys() & second.keys()):
            if own := next(_differences(first[rank], second[rank], view, ordered), None):
                found[rank] = own
        if found:
            position, difference = min(found.values(), key=lambda each: each[0])
            alike = [rank for rank, own in found.items() if own == (position, difference)]
            return difference._replace(ranks=[rank for rank in alike if rank != _LAUNCHER])
    return None


def _chosen(decision: Decision) -> object:
    return decision.chosen


def _chosen_but_for_ties(decision: Decision) -> object:
    """A real release enables components of one priority in the order in which it found them."""
    return [sorted(tied) for _, tied in groupby(decision.chosen, _priorities(decision).get)]


def _priorities(decision: Decision) -> dict[str, int]:
    return {bid.component: bid.priority for bid in decision.bids if bid.priority is not None}


def _by_rank(run: Run) -> dict[int, list[Decision]]:
    """Give each rank's decisions in order, and the launcher's too."""
    made: dict[int, list[Decision]] = {}
    # BTLs for a peer are chosen at the first message to it, which says nothing about the order of the rest.
    for decision in sorted(run.decisions, key=lambda decision: decision.framework == "btl"):
        for rank in decision.ranks or [_LAUNCHER]:
            made.setdefault(rank, []).append(replace(decision, ranks=[]))
    return made


def _differences(
    first: list[Decision], second: list[Decision], view: Callable[[Decision], object], ordered: bool
) -> Iterator[tuple[int, Difference]]:
    """Yield each difference between one rank's decisions in two runs, with its position in the first."""
    keys, other_keys = ([(each.framework, each.subject) for each in made] for made in (first, second))
    if not ordered:
        counterparts = dict(zip(other_keys, second, strict=True))
        for position, (key, decision) in enumerate(zip(keys, first, strict=True)):
            if key in counterparts and view(decision) != view(counterparts[key]):
                yield position, Difference([], (decision, counterparts[key]))
        return
    matcher = SequenceMatcher(None, keys, other_keys, autojunk=False)
    for tag, start, stop, other_start, _ in matcher.get_opcodes():
        if tag == "equal":
            for offset, pair in enumerate(zip(first[start:stop], second[other_start:], strict=False)):
                if view(pair[0]) != view(pair[1]):
                    yield start + offset, Difference([], pair)
            continue
        key = other_keys[other_start] if tag == "insert" else keys[start]
        one, before_one = _find(key, first, start)
        two, before_two = _find(key, second, other_start)
        yield start, Difference([], (one, two), (before_one, before_two) if one and two else None)


def _find(key: tuple[str, str], made: list[Decision], start: int) -> tuple[Decision | None, Decision | None]:
    """Give the next decision of a kind, and the one before it."""
    for index in range(start, len(made)):
        if (made[index].framework, made[index].subject) == key:
            return made[index], made[index - 1] if index else None
    return None, None
