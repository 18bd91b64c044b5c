"""The table of cases against targets, and the wording that every report shares."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mpibed.results import CheckResult, Results, Run
from mpibed.results.stacks import describe
from mpibed.support.combinations import assignments, with_values
from mpibed.support.families import TITLES
from mpibed.support.rates import Rate
from mpibed.support.text import plural

_WITH_DEFECT = re.compile(r"\w+\+")  # the name of a target with a defect and no version
_TOTALS = {"pass": "passed", "fail": "failed", "error": "in error", "skip": "skipped"}

_INTERRUPTED = "Interrupted: these are only the runs that had finished."


class MatrixEntry(NamedTuple):
    """A run in a cell. Merged results may put several in one, from different back ends."""

    number: int  # its position in the list of runs
    run: Run
    note: str  # what the column does not say: the defect, the back end, the combinations


class Matrix(NamedTuple):
    columns: list[str]
    rows: dict[str, list[list[MatrixEntry]]]  # case -> cells


def matrix_of(runs: Sequence[Run]) -> Matrix:
    # By default each case runs with its own defect, and a column for each would be nearly empty. So if no
    # case has more than one such target, they are folded into one column, `python+DEFECT`.
    red = {(run.case, run.target) for run in runs if _WITH_DEFECT.match(run.target)}
    fold = len({target for _, target in red}) > 1 and len({case for case, _ in red}) == len(red)
    sharing = Counter((run.case, run.target, *run.matrix.items()) for run in runs)
    cells: dict[str, dict[str, list[MatrixEntry]]] = {}
    columns: dict[str, list[Run]] = {}
    for number, run in enumerate(runs):
        column, defect = run.target, ""
        if fold and (run.case, run.target) in red:
            plain, _, defect = run.target.partition("+")
            column = f"{plain}+DEFECT"
        backend = run.backend if sharing[run.case, run.target, *run.matrix.items()] > 1 else None
        columns.setdefault(column, []).append(run)
        entry = MatrixEntry(number, run, ", ".join(filter(None, [defect, backend])))
        cells.setdefault(run.case, {}).setdefault(column, []).append(entry)
    order = [column for members in _by_family(columns).values() for column in members]
    return Matrix(order, {case: [_counted(row.get(c, [])) for c in order] for case, row in cells.items()})


def _counted(cell: list[MatrixEntry]) -> list[MatrixEntry]:
    """Fold the runs of a sweep that ended alike into one entry. Its grid has them all."""
    alike: dict[object, list[MatrixEntry]] = {}
    for entry in cell:
        key = (result_text(entry.run), entry.note) if entry.run.matrix else entry.number
        alike.setdefault(key, []).append(entry)
    entries = []
    for first, *others in alike.values():
        which = [*assignments(first.run.matrix), count_text(first.run)]
        more = plural(len(others) + 1, "combination") if others else " ".join(filter(None, which))
        entries.append(first._replace(note=", ".join(filter(None, [first.note, more]))))
    return entries


def families(table: Matrix) -> dict[str, list[str]]:
    """Return the columns of each kind of MPI, under its title."""
    cells = zip(*table.rows.values(), strict=True)
    runs = [[entry.run for cell in column for entry in cell] for column in cells]
    return _by_family(dict(zip(table.columns, runs, strict=True)))


def _by_family(columns: Mapping[str, list[Run]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for column, runs in columns.items():
        groups.setdefault(next(filter(None, map(_family_of, runs)), ""), []).append(column)
    return groups


def _family_of(run: Run) -> str:
    """A run that never began has no kind of target, and one in older results has no family."""
    if run.family or run.target_kind == "real" or run.target.startswith("openmpi"):
        return TITLES[run.family or "openmpi"]
    return "Python runtime" if run.target.startswith("python") else ""


def name_of(run: Run) -> str:
    return with_values(f"{run.case} on {run.target}", run.matrix)


def _rate(run: Run) -> Rate:
    """A case with no symptom cannot reproduce, so what counts is how often it fails."""
    return Rate(run.reproductions if run.symptom else run.unexpected, run.attempts)


def count_text(run: Run) -> str:
    return "{}/{}".format(*_rate(run)) if run.interval else ""


def race_text(run: Run) -> str:
    """Say how often the attempts failed, if that was measured, and which seed failed."""
    parts = []
    if run.interval:
        parts.append(f"{'reproduced' if run.symptom else 'failed'} in {_rate(run)}")
        if run.symptom and run.unexpected:
            parts.append(f"unexpected in {run.unexpected}")
    elif run.attempts > 1 and run.outcome == "error":
        parts.append(f"ended at attempt {run.attempts}, after {plural(run.reproductions, 'reproduction')}")
    if run.seed is not None and run.outcome not in ("fixed", "skipped"):
        parts.append(f"failing seed {run.seed}")
    return "; ".join(parts)


def outcome_text(run: Run) -> str:
    """Only a bug can be fixed, so a case that has no symptom passes."""
    return "passed" if run.outcome == "fixed" and not run.symptom else run.outcome


def prediction_text(run: Run) -> str:
    return "to pass" if run.predicted == "fixed" and not run.symptom else run.predicted or ""


def result_text(run: Run) -> str:
    if run.status == "error":
        return "ERROR"
    return f"FAIL: {outcome_text(run)}" if run.status == "fail" else outcome_text(run)


def entry_text(entry: MatrixEntry) -> str:
    return f"{result_text(entry.run)} ({entry.note})" if entry.note else result_text(entry.run)


def headline(run: Run) -> str:
    """Say in a line why a run has its status."""
    if run.status in ("skip", "error"):
        return run.reason or run.outcome
    told = f"predicted {prediction_text(run)}, observed {outcome_text(run)}"
    return f"{told}: {run.reason}" if run.reason else told


def skips(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Group the skipped runs by their reason."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        if run.status == "skip":
            groups.setdefault(headline(run), []).append(run)
    return groups


def check_rows(run: Run) -> list[tuple[str, CheckResult]]:
    """Return every check with its full key. Those that were predicted to hold come first."""
    sections = [("symptom", run.symptom), ("expect", run.expect)]
    ordered = sections if run.predicted == "reproduced" else sections[::-1]
    return [(f"{section}.{check.key}", check) for section, checks in ordered for check in checks]


def holds_text(check: CheckResult) -> str:
    return {True: "yes", False: "NO", None: "?"}[check.holds]


def totals(results: Results) -> str:
    runs = results.runs
    counts: Counter[str] = Counter(run.status for run in runs)
    parts = [f"{counts[status]} {word}" for status, word in _TOTALS.items() if counts[status]]
    text = f"{plural(len(runs), 'run')}: {', '.join(parts)}" if runs else "no runs"
    return f"{text} ({scope(results)})" if scope(results) else text


def scope(results: Results) -> str:
    """Say in a word or two that the runs are not the whole of a plan, if they are not."""
    if results.shard_faults:
        return "INCOMPLETE set of shards" if _lacks_a_shard(results) else "shards overlap"
    return f"shard {results.shards[0].index}/{results.shards[0].count}" if len(results.shards) == 1 else ""


def _lacks_a_shard(results: Results) -> bool:
    distinct = {(shard.plan, shard.count, shard.index) for shard in results.shards}
    present = Counter((plan, count) for plan, count, _ in distinct)
    return any(number < count for (_, count), number in present.items())


def warnings(results: Results) -> list[str]:
    return [*([_INTERRUPTED] if results.interrupted else []), *results.shard_faults]


def passing_stacks(run: Run) -> str:
    """Return the stacks of a run that crashed or hung as predicted. A failure has them in its details."""
    return describe(run.stacks, run.stack_notes) if run.stacks and not run.troubled else ""


def outputs(run: Run) -> list[tuple[str, str]]:
    """Return the texts of a run that are not empty, each with a heading."""
    streams = {"stdout": run.stdout, "stderr": run.stderr}
    texts = {
        f"{name} (cut at the limit)" if name in run.cut else name: text for name, text in streams.items()
    }
    is_the_stacks = run.target_kind == "real" and run.stacks
    if run.hang_report.strip() not in run.stderr and not is_the_stacks:
        texts["hang"] = run.hang_report
    return [(heading, text) for heading, text in texts.items() if text]
