"""The grid of a sweep, and the sentence that says which values decide its outcome."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mpibed.reports.matrix import MatrixEntry, outcome_text
from mpibed.results import Run
from mpibed.support.combinations import spelled

Combination = tuple[str, ...]
Box = dict[int, list[str]]  # for some names, by position, the values that each may have

_MOST_COLUMNS = 10
_MOST_BOXES = 3
_MOST_VALUES = 12
# In the order in which a sentence names them.
_VERBS = {
    "reproduced": "reproduced",
    "unexpected": "unexpected",
    "varies": "different from run to run",
    "error": "an error",
    "skipped": "skipped",
    "fixed": "fixed",
    "passed": "passed",
}


class Row(NamedTuple):
    heads: list[str]  # the target, and the values that are not the columns'
    cells: list[list[MatrixEntry]]


class Grid(NamedTuple):
    case: str
    heads: list[str]
    columns: list[str]
    rows: list[Row]
    sentences: list[str]  # one for each target


def grids(runs: Sequence[Run]) -> list[Grid]:
    """Return a grid for each case that ran with several combinations."""
    groups: dict[tuple[str, Combination], list[MatrixEntry]] = {}
    for number, run in enumerate(runs):
        groups.setdefault((run.case, tuple(run.matrix)), []).append(MatrixEntry(number, run, ""))
    return [
        _grid(case, names, entries)
        for (case, names), entries in groups.items()
        if len({_combination(entry.run) for entry in entries}) > 1
    ]


def _combination(run: Run) -> Combination:
    return tuple(map(spelled, run.matrix.values()))


def _axes(combinations: Iterable[Combination]) -> list[list[str]]:
    return [list(dict.fromkeys(values)) for values in zip(*combinations, strict=True)]


def _grid(case: str, names: Combination, entries: list[MatrixEntry]) -> Grid:
    axes = _axes(_combination(entry.run) for entry in entries)
    across = max((at for at, axis in enumerate(axes) if 1 < len(axis) <= _MOST_COLUMNS), default=None)
    down = [at for at in range(len(names)) if at != across]
    columns = ["outcome"] if across is None else [f"{names[across]}={value}" for value in axes[across]]
    rows: dict[Combination, Row] = {}
    outcomes: dict[str, dict[Combination, str]] = {}
    for entry in entries:
        values, outcome = _combination(entry.run), outcome_text(entry.run)
        heads = [entry.run.target, *(values[at] for at in down)]
        row = rows.setdefault(tuple(heads), Row(heads, [[] for _ in columns]))
        row.cells[0 if across is None else axes[across].index(values[across])].append(entry)
        seen = outcomes.setdefault(entry.run.target, {})
        seen[values] = outcome if seen.get(values, outcome) == outcome else "varies"
    sentences = [f"On {target}, {sentence(names, seen)}." for target, seen in outcomes.items()]
    return Grid(case, ["target", *(names[at] for at in down)], columns, list(rows.values()), sentences)


def sentence(names: Sequence[str], outcomes: Mapping[Combination, str]) -> str:
    """Say which values decide. Of a grid with holes, it speaks only of the combinations that ran."""
    axes = _axes(outcomes)
    counts = Counter(outcomes.values())
    *named, rest = sorted(counts, key=list(_VERBS).index)
    if len(outcomes) == 1:
        return f"the one combination that ran is {_VERBS[rest]}"
    if not named:
        return f"no value decides the outcome: {_VERBS[rest]} in all {len(outcomes)} combinations"
    deciding = _deciding(outcomes, len(names))
    whole = len(outcomes) == math.prod(map(len, axes))
    who = _joined([names[at] for at in deciding], "and")
    start = f"{who} {'decides' if len(deciding) == 1 else 'together decide'} the outcome"
    start += "" if whole else f" of the {len(outcomes)} combinations that ran"
    seen = {tuple(values[at] for at in deciding): outcome for values, outcome in outcomes.items()}
    conditions = [_condition([names[at] for at in deciding], seen, outcome) for outcome in named]
    if all(conditions):
        parts = [f"{_VERBS[outcome]} when {when}" for outcome, when in zip(named, conditions, strict=True)]
        return f"{start}: {'; '.join(parts)}; otherwise {_VERBS[rest]}"
    parts = [f"{_VERBS[outcome]} in {counts[outcome]}" for outcome in (*named, rest)]
    return f"{start}, by no short rule: {', '.join(parts)}"


def _deciding(outcomes: Mapping[Combination, str], count: int) -> list[int]:
    """Return names, by position, that fix the outcome between them, and of which none can be spared."""
    deciding = list(range(count))
    for spare in reversed(range(count)):
        rest = [at for at in deciding if at != spare]
        seen = {(tuple(values[at] for at in rest), outcome) for values, outcome in outcomes.items()}
        if len(seen) == len(dict(seen)):
            deciding = rest
    return deciding


def _condition(names: Sequence[str], outcomes: Mapping[Combination, str], wanted: str) -> str | None:
    """Say exactly which combinations have an outcome, if that can be said briefly."""
    axes = _axes(outcomes)
    parts: list[str] = []
    for box in _boxes(outcomes, wanted):
        clauses = [_clause(names[at], values, axes[at]) for at, values in box.items()]
        if len(parts) == _MOST_BOXES or not all(clauses):
            return None
        parts.append(" and ".join(clauses))
    return ", or when ".join(parts)


def _clause(name: str, values: list[str], axis: list[str]) -> str:
    others = [value for value in axis if value not in values]
    if len(others) == 1 and len(values) > 3:
        return f"{name} is not {others[0]}"
    if len(values) <= _MOST_VALUES:
        return f"{name} is {_joined(values, 'or')}"
    if all(value.isascii() and value.isdigit() for value in axis):
        low, high = min(values, key=_size), max(values, key=_size)
        if not any(_size(low) <= _size(other) <= _size(high) for other in others):
            return f"{name} is from {low} to {high}"
    return f"{name} is not {_joined(others, 'or')}" if len(others) <= _MOST_VALUES else ""


def _size(digits: str) -> tuple[int, str]:
    """Order numbers of any length."""
    return len(digits.lstrip("0")), digits.lstrip("0")


def _boxes(outcomes: Mapping[Combination, str], wanted: str) -> Iterator[Box]:
    """Cover the combinations that have an outcome, and no other, with boxes that are as large as can be."""
    axes = _axes(outcomes)
    left = [values for values, outcome in outcomes.items() if outcome == wanted]
    others = [values for values, outcome in outcomes.items() if outcome != wanted]
    while left:
        box = {at: [value] for at, value in enumerate(left[0])}
        # First drop each name that can go, for the shortest rule. Then let the rest take more values.
        for at in range(len(axes)):
            if not _inside(others, wider := _without(box, at)):
                box = wider
        for at in box:
            near = _without(box, at)
            ran, barred = ({values[at] for values in _inside(each, near)} for each in (outcomes, others))
            box[at] = [value for value in axes[at] if value in ran - barred]
        yield box
        covered = set(_inside(left, box))
        left = [values for values in left if values not in covered]


def _without(box: Box, name: int) -> Box:
    return {at: values for at, values in box.items() if at != name}


def _inside(combinations: Collection[Combination], box: Box) -> list[Combination]:
    return [each for each in combinations if all(each[at] in values for at, values in box.items())]


def _joined(words: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]
