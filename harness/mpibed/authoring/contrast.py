"""Proposes `symptom` and `expect` from how runs on a bad target differ from runs on a good one.

A check is proposed only if it holds in every run on one target and in no run on the other. That is not enough
by itself: two builds also differ steadily in ways that have nothing to do with a bug. So no check quotes a
version, a path, an address or what may be garbage, and a fact counts only if the case is about it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mpibed.case.model import leaves
from mpibed.results import Observation

Checks = dict[str, Any]
Runs = Sequence[Observation]

_MOST_LINES = 2
_MOST_RANKS = 4
_MOST_COMPARED_LINES = 2000
_SHORTEST_TEXT = 8
_USUAL_LENGTH = 200  # a longer text is cut to this, unless only its end tells the targets apart
_ALARMING = re.compile(r"error|fail|fault|exception", re.IGNORECASE)

# What belongs to one build or one run: job ids, addresses, paths and source lines.
_INCIDENTAL = r"\[[^\]]*\d[^\]]*\]+:?|0x[0-9a-f]+|\S*/\S*/\S*|\S+\.\w+:\d+|line \d+"
_ABOUT_THE_BUILD = re.compile(r"\d\.\d+\.\d|\(\d, \d+, \d+\)|\bversion\b", re.IGNORECASE)
# A wrong value of these kinds is often whatever was in memory.
_GARBAGE = r"-?\d*\.\d+(?:e[-+]?\d+)?|-?\d{3,}|\bnan\b|(?:[^ -~\t]|\\x[0-9a-f]{2})+"
_UNSTEADY = {"good": re.compile(_INCIDENTAL), "bad": re.compile(f"{_INCIDENTAL}|{_GARBAGE}")}

# The words with which a case shows that it is about a fact.
_PLACEMENT = (
    r"(map|rank|bind)[-_](by|to)|rankfile|cpu[-_](set|list)|rmaps|binding|--(ppr|npernode|npersocket)"
)
_TRANSPORT = r"\b(pml|mtl|btl|smsc)|_(pml|mtl|btl|smsc)|ofi|ucx"
_SUBJECTS = {
    **dict.fromkeys(("host", "cpus"), _PLACEMENT),
    **dict.fromkeys(("pml", "mtl", "smsc", "nic", "btl"), _TRANSPORT),
    "comms": r"(\b|_)coll(\b|_)|ompi_comm",
    "windows": r"(\b|_)osc(\b|_)|MPI[._]Win",
}


def propose(bad: Runs, good: Runs, subject: str) -> tuple[Checks, Checks]:
    """Return `symptom`, which is empty if nothing tells, and `expect`.

    `subject` is the text of the case, which says what facts it is about.
    """
    symptom, expect = _ending(bad, good), _ending(good, bad)
    ends_differently = bool(symptom)
    for stream in ("stdout", "stderr"):
        bad_texts = [getattr(run, stream) for run in bad]
        good_texts = [getattr(run, stream) for run in good]
        wrong = _telling_texts(bad_texts, good_texts, "bad")
        # What a good release alone writes to standard error is a warning, or a build's chatter.
        right = _telling_texts(good_texts, bad_texts, "good") if stream == "stdout" else []
        if wrong:
            symptom[stream] = {"contains": wrong}
        elif right and not ends_differently:
            symptom[stream] = {"lacks": right} | _wording_kept(right[0], bad_texts)
        if wrong or right:
            expect[stream] = {"contains": right} if right else {"lacks": wrong}
    # Facts are a last resort, for when nothing but standard error differs.
    if symptom.keys() <= {"stderr"} and (facts := _telling_facts(bad, good, subject)):
        symptom["ranks"], expect["ranks"] = facts
    if not symptom:
        return {}, {}
    # Add the bad target's status even if both have it, so that a crash cannot pass for a wrong result.
    if is_steady([run.exit for run in bad]) and bad[0].exit is not None:
        symptom.setdefault("exit", bad[0].exit)
    # Name a signal that every run has. The verdict takes one that the case does not name for a failure.
    for checks, runs in ((symptom, bad), (expect, good)):
        if signals := _common_signals(runs):
            checks.setdefault("signal", min(signals))
    return symptom, expect | {"exit": good[0].exit}


def is_steady(values: Sequence[object]) -> bool:
    return all(value == values[0] for value in values)


def output_of(run: Observation) -> list[str]:
    """Return what a run printed, less what no check would quote."""
    return sorted(_UNSTEADY["good"].sub("", f"{run.stdout}\n{run.stderr}").splitlines())


def _ending(runs: Runs, others: Runs) -> Checks:
    """Return checks on how all of `runs` end, and none of `others`."""
    checks: Checks = {}
    status = runs[0].exit
    if all(run.hang for run in runs) and not any(run.hang for run in others):
        checks["hang"] = True
    elif all(run.exit for run in runs) and not any(run.exit for run in others):
        checks["exit"] = "nonzero"
    elif status and is_steady([run.exit for run in runs]) and all(run.exit != status for run in others):
        checks["exit"] = status
    if signals := _common_signals(runs) - {signal for run in others for signal in run.signals}:
        checks["signal"] = min(signals)
    return checks


def _common_signals(runs: Runs) -> set[str]:
    return set.intersection(*(set(run.signals) for run in runs))


def _telling_texts(texts: list[str], others: list[str], side: str) -> list[str]:
    """Return a few quotations that are in all of `texts` and in none of `others`, alarming ones first."""
    lines = list(dict.fromkeys(texts[0].splitlines()))
    half = _MOST_COMPARED_LINES // 2
    found = []
    for line in [*lines[:half], *lines[half:][-half:]]:
        for text in _quotations(line, side):
            if all(text in each for each in texts) and not any(text in other for other in others):
                found.append(text)
                break
    return sorted(dict.fromkeys(found), key=lambda text: not _ALARMING.search(text))[:_MOST_LINES]


def _quotations(line: str, side: str) -> Iterator[str]:
    """Yield the parts of a line that a check may quote, the better first."""
    if _ABOUT_THE_BUILD.search(line) and not _ALARMING.search(line):
        return
    parts = _UNSTEADY[side].split(line)
    longest = max(parts, key=len).strip(" \t:*").strip("-")
    if re.search(r"\w", longest) and (len(parts) == 1 or len(longest) >= _SHORTEST_TEXT):
        yield from (longest[:_USUAL_LENGTH].strip(), longest.strip())


def _wording_kept(right: str, bad_texts: list[str]) -> Checks:
    """Where the bad target prints the same line with another value, require the words before the value."""
    starts = [right[: number.start()].strip() for number in re.finditer(r"-?\d+", right)]
    kept = [start for start in starts if start and all(start in text for text in bad_texts)]
    return {"contains": [kept[-1]]} if kept else {}


def _telling_facts(bad: Runs, good: Runs, subject: str) -> tuple[Checks, Checks] | None:
    """Give checks on the first fact that differs, for the first few ranks in which it does."""
    wrong, right = _steady_facts(bad), _steady_facts(good)
    # A fact that one side lacks may only mean that its job ended sooner.
    differing = [
        (rank, path)
        for (rank, path), value in wrong.items()
        if (rank, path) in right
        and re.search(_SUBJECTS[path[0]], subject)
        and _unordered(path, value) != _unordered(path, right[rank, path])
    ]
    if not differing:
        return None
    keys = [(rank, path) for rank, path in differing if path == differing[0][1]][:_MOST_RANKS]
    return (
        {str(rank): _fact_check(path, wrong[rank, path], right[rank, path]) for rank, path in keys},
        {str(rank): _fact_check(path, right[rank, path], wrong[rank, path]) for rank, path in keys},
    )


def _steady_facts(runs: Runs) -> dict[tuple[int, tuple[str, ...]], Any]:
    """Return the facts, by rank and path, that have the same value in every run."""
    first, *others = (
        {(facts["rank"], path): value for facts in run.ranks for path, value in leaves(facts)} for run in runs
    )
    return {
        key: value
        for key, value in first.items()
        if value and key[1][0] in _SUBJECTS and all(each.get(key) == value for each in others)
    }


def _is_ranked_by_priority(path: tuple[str, ...]) -> bool:
    """Components of equal priority come in an order that depends on the build."""
    return path[0] == "btl" or path[-1] in ("enabled", "failed")


def _unordered(path: tuple[str, ...], value: Any) -> Any:
    return set(value) if _is_ranked_by_priority(path) else value


def _fact_check(path: tuple[str, ...], value: Any, other: Any) -> Any:
    check = value
    if _is_ranked_by_priority(path):
        members = {"contains": set(value) - set(other), "lacks": set(other) - set(value)}
        check = {kind: sorted(names) for kind, names in members.items() if names}
    for key in reversed(path):
        check = {key: check}
    return check
