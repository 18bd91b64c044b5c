"""A Markdown summary, for a CI job's page or a pull request."""

from collections.abc import Iterator, Sequence
from itertools import islice

from mpibed.reports import builds, matrix, sweeps
from mpibed.reports.markup import as_text, fenced
from mpibed.reports.terminal import details
from mpibed.results import Results, Run
from mpibed.support.text import excerpt, printable

_DETAILED_RUNS = 30  # GitHub drops a summary over 1 MiB
_STACK_CHARACTERS = 4000
_MARKS = {"fixed": "🟢", "reproduced": "🔴", "skipped": "⚪"}


def render(results: Results) -> str:
    runs = results.runs
    blocks = [f"## mpibed: {matrix.totals(results)}"]
    blocks += [f"**{as_text(warning)}**" for warning in matrix.warnings(results)]
    blocks += ["\n".join(_table(runs)) if runs else "", *_grids(runs), "\n".join(_races(runs))]
    blocks += [*_troubles(runs), *_stacks(runs), "\n".join(_skips(runs))]
    blocks.append("\n".join(_builds(runs)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(runs: Sequence[Run]) -> Iterator[str]:
    columns, rows = matrix.matrix_of(runs)
    yield _row(["Case", *map(as_text, columns), "Title"])
    yield "|---" * (len(columns) + 2) + "|"
    for case, cells in rows.items():
        title = next(entry.run.title for cell in cells for entry in cell)
        texts = [", ".join(dict.fromkeys(map(_entry, cell))) for cell in cells]
        yield _row([as_text(case), *texts, as_text(title)])


def _grids(runs: Sequence[Run]) -> Iterator[str]:
    for grid in sweeps.grids(runs):
        headings = [*grid.heads, *grid.columns]
        lines = [_row(list(map(as_text, headings))), "|---" * len(headings) + "|"]
        for heads, cells in grid.rows:
            noted = [[entry._replace(note=matrix.count_text(entry.run)) for entry in cell] for cell in cells]
            texts = [", ".join(dict.fromkeys(map(_entry, cell))) for cell in noted]
            lines.append(_row([*map(as_text, heads), *texts]))
        yield from (f"### Sweep of {as_text(grid.case)}", *map(as_text, grid.sentences), "\n".join(lines))


def _races(runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        if race := matrix.race_text(run):
            yield f"- The attempts of {as_text(matrix.name_of(run))}: {as_text(race)}"


def _entry(entry: matrix.MatrixEntry) -> str:
    text = as_text(matrix.entry_text(entry))
    if entry.run.troubled:
        return f"❌ **{text}**"
    return f"{_MARKS.get(entry.run.outcome, '')} {text}"


def _troubles(runs: Sequence[Run]) -> Iterator[str]:
    troubled = [run for run in runs if run.troubled]
    for run in troubled[:_DETAILED_RUNS]:
        yield f"### {run.status.upper()}: {as_text(matrix.name_of(run))}"
        yield fenced(details(run))
    if len(troubled) > _DETAILED_RUNS:
        yield f"The HTML report details {len(troubled) - _DETAILED_RUNS} more."


def _stacks(runs: Sequence[Run]) -> Iterator[str]:
    for run in islice(filter(matrix.passing_stacks, runs), _DETAILED_RUNS):
        yield f"### Stacks: {as_text(matrix.name_of(run))}"
        yield fenced(printable(excerpt(matrix.passing_stacks(run), _STACK_CHARACTERS)))


def _skips(runs: Sequence[Run]) -> Iterator[str]:
    for reason, skipped in matrix.skips(runs).items():
        cases = dict.fromkeys(run.case for run in skipped)
        yield f"- Skipped {as_text(', '.join(cases))}: {as_text(reason)}"


def _builds(runs: Sequence[Run]) -> Iterator[str]:
    for target, build in builds.builds_of(runs):
        yield f"- {as_text(target)} is {as_text(builds.with_packages(build))}"


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
