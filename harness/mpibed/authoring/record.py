"""Proposes `symptom` and `expect` from how a run on a bad target differs from one on a good target."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from mpibed.backends import Backends
from mpibed.case.model import Case, Checks, leaves
from mpibed.results import Run
from mpibed.runner import run_case
from mpibed.targets import resolve_one
from mpibed.targets.base import Target
from mpibed.targets.python import ReleaseTarget, SeriesTarget
from mpibed.text import notify

_MOST_LINES = 2
_MOST_RANKS = 4
_SHORTEST_TEXT = 8
_USUAL_LENGTH = 200  # a longer text is kept whole only if its start does not tell
# What changes from run to run or from build to build: pids, job ids, addresses, paths and source lines.
_PASSING = re.compile(r"\[[^\]]*\d[^\]]*\]+|0x[0-9a-f]+|\d{4,}|\d+\.\d+|\S*/\S*/\S*|\S+\.\w+:\d+|line \d+")


class NothingRecorded(Exception):
    """The text says why."""


def record(case: Case, bad: Target, good: Target, backends: Backends) -> Case:
    """Run the case twice on each target, and give it the checks that tell them apart both times."""
    # In the bad target's series, or `python` would differ from it in much besides the bug.
    series = "4.1" if bad.release(case).major == 4 else "5.0"
    blank = msgspec.structs.replace(
        case, series=series, symptom=None, expect=Checks(), defect=_defect_of(bad) or case.defect
    )
    bad_runs, good_runs = ([_run(blank, target, backends) for _ in range(2)] for target in (bad, good))
    _require_steady_end(good_runs, bad_runs)
    symptom = _checks(bad_runs, good_runs)
    expect = _checks(good_runs, bad_runs)
    for stream in ("stdout", "stderr"):
        if stream in symptom and stream not in expect:
            expect[stream] = {"lacks": symptom[stream]["contains"]}
        elif stream in expect and not symptom.keys() - {"stdout", "stderr"} and stream not in symptom:
            symptom[stream] = {"lacks": expect[stream]["contains"]}
    if not symptom:
        raise NothingRecorded(f"{bad.name} and {good.name} do not differ in the same way twice")
    expect["exit"] = good_runs[0].exit
    # Without this a symptom of missing output would hold for any crash.
    if bad_runs[0].exit == bad_runs[1].exit is not None:
        symptom.setdefault("exit", bad_runs[0].exit)
    recorded = msgspec.structs.replace(
        blank,
        symptom=msgspec.convert(symptom, Checks),
        expect=msgspec.convert(expect, Checks),
        affected=case.affected or _affected(blank, bad, good),
    )
    return _with_defect(recorded, bad, backends) if isinstance(bad, ReleaseTarget) else recorded


def _require_steady_end(good: list[Run], bad: list[Run]) -> None:
    """A case that fails for a reason of its own must not get that failure as its `expect`."""
    name, status = good[0].target, good[0].exit
    if any(run.hang for run in good) or status != good[1].exit:
        raise NothingRecorded(f"the case hangs, or does not end in the same way twice, on {name}")
    if status and all(run.exit == status for run in bad):
        raise NothingRecorded(f"the case exits with {status} on both targets:\n{good[0].stderr[-1000:]}")
    if status:
        notify(f"the case exits with {status} on {name}; check that this is the fixed behaviour")


def _with_defect(case: Case, release: ReleaseTarget, backends: Backends) -> Case:
    """Name the one of a modelled release's defects that shows the symptom."""
    for name in [] if case.defect else map(str, release.defects(case)):
        named = msgspec.structs.replace(case, defect=name)
        if run_case(named, resolve_one(f"python@{release.series}+{name}"), backends).outcome == "reproduced":
            return named
    return case


def _defect_of(target: Target) -> str | None:
    return target.defect if isinstance(target, SeriesTarget) else None


def _affected(case: Case, bad: Target, good: Target) -> str | None:
    if _defect_of(bad):
        return None
    first, other = bad.release(case), good.release(case)
    fixed_later = (
        other > first and other.release[:2] == first.release[:2] and not isinstance(good, SeriesTarget)
    )
    return f">={first},<{other}" if fixed_later else f"=={first}"


def _run(case: Case, target: Target, backends: Backends) -> Run:
    run = run_case(case, target, backends)
    if run.outcome in ("skipped", "error"):
        raise NothingRecorded(f"{run.outcome} on {target.name}: {run.reason}")
    return run


def _checks(runs: list[Run], others: list[Run]) -> dict[str, Any]:
    """Give the checks that hold in all of `runs` and in none of `others`."""
    checks: dict[str, Any] = {}
    if all(run.hang for run in runs) and not any(run.hang for run in others):
        checks["hang"] = True
    elif all(run.exit for run in runs) and not any(run.exit for run in others):
        checks["exit"] = "nonzero"
    elif runs[0].exit and runs[0].exit == runs[1].exit and all(run.exit != runs[0].exit for run in others):
        checks["exit"] = runs[0].exit
    for signal in runs[0].signals:
        if signal in runs[1].signals and not any(signal in run.signals for run in others):
            checks["signal"] = signal
    for stream in ("stdout", "stderr"):
        texts, other_texts = ([getattr(run, stream) for run in each] for each in (runs, others))
        if telling := _telling_texts(texts, other_texts):
            checks[stream] = {"contains": telling}
    # Releases differ in many facts, so these count only where the program itself shows nothing.
    missing = _telling_texts([run.stdout for run in others], [run.stdout for run in runs])
    shown = checks.keys() - {"stderr"} or missing or others[0].exit != runs[0].exit
    if not shown and (ranks := _telling_facts(runs, others)):
        checks["ranks"] = ranks
    return checks


def _telling_texts(texts: list[str], others: list[str]) -> list[str]:
    found = []
    for line in texts[0].splitlines():
        steady = max(_PASSING.split(line), key=len).strip(" \t-:*")
        wholes = [steady, line.strip()] if len(steady) >= _SHORTEST_TEXT else [line.strip()]
        for text in (text for whole in wholes for text in (whole[:_USUAL_LENGTH], whole)):
            if re.search(r"\w", text) and text in texts[1] and not any(text in other for other in others):
                found.append(text)
                break
    alarming = re.compile(r"error|fail|fault|exception", re.IGNORECASE)
    return sorted(set(found), key=lambda text: (not alarming.search(text), found.index(text)))[:_MOST_LINES]


def _telling_facts(runs: list[Run], others: list[Run]) -> dict[str, Any]:
    """Give the first fact that differs, for the first few ranks in which it does."""
    mine, again, theirs, theirs_again = (dict(_facts(run)) for run in (*runs, *others))
    # A fact that one side lacks may only mean that its job ended sooner.
    differing = [
        key
        for key, value in mine.items()
        if again.get(key) == value and theirs.get(key) == theirs_again.get(key) not in (value, None) and value
    ]
    # Components of equal priority come in an order that depends on the build.
    differing = [
        key for key in differing if key[1][-1] not in ("enabled", "failed") or {*mine[key]} != {*theirs[key]}
    ]
    order = list(dict.fromkeys(path for _, path in sorted(mine, key=lambda key: key[0])))
    first = min((path for _, path in differing), key=lambda path: (order.index(path), path), default=None)
    ranks = {}
    for rank, path in [key for key in differing if key[1] == first][:_MOST_RANKS]:
        value = mine[rank, path]
        for key in reversed(path):
            value = {key: value}
        ranks[str(rank)] = value
    return ranks


def _facts(run: Run) -> Iterator[tuple[tuple[int, tuple[str, ...]], Any]]:
    for facts in run.ranks:
        for path, value in leaves(facts):
            yield (facts["rank"], path), value
