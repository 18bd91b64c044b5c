"""What `mpibed run` prints: a line per run, the details of each failure, and then the table."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from click import style, unstyle

from mpibed.reports import builds, matrix, sweeps, timeline
from mpibed.results import Results, Run
from mpibed.results.stacks import describe
from mpibed.support.text import excerpt, one_line, plural, printable

_OUTPUT_CHARACTERS = 4000
_EXPECTED_WIDTH = 48
_NAMED_RUNS = 3
_SHOWN_STACKS = 8
_COLOURS = {
    "fixed": "green",
    "reproduced": "red",
    "unexpected": "magenta",
    "skipped": "yellow",
    "error": "magenta",
}


def progress_line(run: Run, done: int, total: int) -> str:
    counter = f"[{done:>{len(str(total))}}/{total}]"
    cost = f" ({run.backend}, {run.seconds:.2f} s)" if run.attempts else ""
    lines = [f"{counter} {_label(run)}: {_coloured(matrix.result_text(run), run)}{cost}"]
    return "\n".join(lines + [f"  {line}" for line in _notes(run)])


def _notes(run: Run) -> Iterator[str]:
    if race := matrix.race_text(run):
        yield race
    if run.seed is not None and run.outcome == "reproduced" and not run.troubled:  # which has it already
        yield f"replay: {printable(run.rerun)}"
    if run.kept:
        yield f"kept in {one_line(run.kept)}"


def summary(results: Results) -> str:
    runs = results.runs
    blocks = [*_troubles(runs), *_predicted_stacks(runs)]
    blocks += ["\n".join(_skips(runs)), "\n".join(_builds(runs)), _matrix(runs)]
    blocks += map(_grid, sweeps.grids(runs))
    blocks.append("\n".join([*map(one_line, matrix.warnings(results)), matrix.totals(results)]))
    return "\n" + "\n\n".join(filter(None, blocks))


def details(run: Run) -> str:
    """Explain one run in plain text: expected beside observed, the output, and how to run it again."""
    blocks = [printable(matrix.headline(run)), *filter(None, [matrix.race_text(run)])]
    if rows := matrix.check_rows(run):
        cells = [[matrix.holds_text(check), key, check.expected, check.observed] for key, check in rows]
        table = [["holds", "check", "expected", "observed"], *([one_line(c) for c in row] for row in cells)]
        blocks.append(_table(table, _EXPECTED_WIDTH))
    if faults := [[row.time, one_line(row.command), one_line(row.note)] for row in timeline.rows(run)]:
        blocks.append(f"faults:\n{indent(_table(faults), '  ')}")
    for heading, text in matrix.outputs(run):
        shown = printable(excerpt(text, _OUTPUT_CHARACTERS)).removesuffix("\n")
        blocks.append(f"{heading}:\n{indent(shown, '| ', lambda _: True)}")
    if stacks := _stacks(run):
        blocks.append(f"{'stacks' if run.stacks else 'notes'}:\n{indent(stacks, '  ')}")
    blocks.append(f"rerun: {printable(run.rerun)}")
    return "\n".join(blocks)


def _troubles(runs: Sequence[Run]) -> Iterator[str]:
    """Detail each failure. An error that struck many runs before they began is told once."""
    groups: dict[object, list[Run]] = {}
    for number, run in enumerate(runs):
        if run.troubled:
            began = bool(run.layout)  # only a run that got its nodes has a layout
            groups.setdefault(number if began else run.reason, []).append(run)
    for first, *others in groups.values():
        also = f" and {plural(len(others), 'other run')}" if others else f": {one_line(first.title)}"
        heading = style(f"{first.status.upper()} {_label(first)}{also}", bold=True)
        yield f"{heading}\n{indent(details(first), '  ')}"


def _stacks(run: Run) -> str:
    more = len(run.stacks) - _SHOWN_STACKS
    notes = [f"--html and --json have {plural(more, 'more stack')}."] if more > 0 else []
    return describe(run.stacks[:_SHOWN_STACKS], [*notes, *run.stack_notes])


def _predicted_stacks(runs: Sequence[Run]) -> Iterator[str]:
    """Whoever runs one case wants to see its crash, even if that was predicted. Runs that agree share it."""
    one_case = len({run.case for run in runs}) == 1
    groups: dict[str, list[Run]] = {}
    for run in runs:
        if not run.troubled and (one_case or run.kept):
            groups.setdefault(_stacks(run) if one_case else describe([], run.stack_notes), []).append(run)
    groups.pop("", None)
    for text, (first, *others) in list(groups.items())[: _NAMED_RUNS if one_case else None]:
        also = f" and {plural(len(others), 'other run')}" if others else ""
        yield f"{style(_label(first) + also, bold=True)}\n{indent(text, '  ')}"


def _skips(runs: Sequence[Run]) -> Iterator[str]:
    for reason, skipped in matrix.skips(runs).items():
        labels = list(map(_label, skipped))
        more = f" and {len(labels) - _NAMED_RUNS} more" if len(labels) > _NAMED_RUNS else ""
        yield f"SKIP {', '.join(labels[:_NAMED_RUNS])}{more}: {one_line(reason)}"


def _builds(runs: Sequence[Run]) -> Iterator[str]:
    """Spell out the targets whose names do not give their release."""
    for target, build in builds.builds_of(runs):
        if not target.startswith(f"{build.family}@"):
            yield one_line(f"{target} is {builds.with_packages(build)}")


def _matrix(runs: Sequence[Run]) -> str:
    columns, rows = matrix.matrix_of(runs)
    table = [[style(one_line(heading), bold=True) for heading in ["case", *columns]]]
    for case, cells in rows.items():
        texts = [
            dict.fromkeys(_coloured(one_line(matrix.entry_text(e)), e.run) for e in cell) for cell in cells
        ]
        table.append([one_line(case), *(", ".join(text) or "-" for text in texts)])
    return _table(table) if rows else ""


def _grid(grid: sweeps.Grid) -> str:
    def text(run: Run) -> str:
        return _coloured(f"{matrix.result_text(run)} {matrix.count_text(run)}".rstrip(), run)

    table = [[style(one_line(heading), bold=True) for heading in [*grid.heads, *grid.columns]]]
    for heads, cells in grid.rows:
        texts = [", ".join(dict.fromkeys(text(entry.run) for entry in cell)) or "-" for cell in cells]
        table.append([*map(one_line, heads), *texts])
    heading = style(f"Sweep of {one_line(grid.case)}", bold=True)
    return "\n".join([heading, _table(table), *map(one_line, grid.sentences)])


def _table(rows: list[list[str]], widest: int = 80) -> str:
    """Align columns. Nothing is wrapped or cut: a cell past `widest` pushes the rest of its row along."""
    widths = [min(widest, max(len(unstyle(cell)) for cell in column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - len(unstyle(cell))) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    )


def _label(run: Run) -> str:
    return one_line(matrix.name_of(run))


def _coloured(text: str, run: Run) -> str:
    return style(text, fg=_COLOURS[run.outcome], reverse=run.troubled or None)
