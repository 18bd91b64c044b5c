"""A Markdown summary, for a CI job's page or a pull request."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from mpibed.reports import builds, matrix, sweeps
from mpibed.reports.terminal import details
from mpibed.results import Results, Run
from mpibed.support.text import excerpt, one_line, printable

_DETAILED_RUNS = 30  # GitHub drops a summary over 1 MiB
_STACK_CHARACTERS = 4000
_MARKS = {"fixed": "🟢", "reproduced": "🔴", "skipped": "⚪"}
# Signs that start markup anywhere in a line, and the parts of a bare address that make it a link.
_MARKUP = re.compile(r"[\\`*_~\[\]<>&|$#!]|:(?! )|(?<=www)\.|@(?=[A-Za-z])", re.IGNORECASE)


def render(results: Results) -> str:
    runs = results.runs
    blocks = [f"## mpibed: {matrix.totals(results)}"]
    blocks += [f"**{_text(warning)}**" for warning in matrix.warnings(results)]
    blocks += ["\n".join(_table(runs)) if runs else "", *_grids(runs), "\n".join(_races(runs))]
    blocks += [*_troubles(runs), *_stacks(runs), "\n".join(_skips(runs))]
    blocks.append("\n".join(_builds(runs)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(runs: Sequence[Run]) -> Iterator[str]:
    columns, rows = matrix.matrix_of(runs)
    yield _row(["Case", *map(_text, columns), "Title"])
    yield "|---" * (len(columns) + 2) + "|"
    for case, cells in rows.items():
        title = next(entry.run.title for cell in cells for entry in cell)
        texts = [", ".join(dict.fromkeys(map(_entry, cell))) for cell in cells]
        yield _row([_text(case), *texts, _text(title)])


def _grids(runs: Sequence[Run]) -> Iterator[str]:
    for grid in sweeps.grids(runs):
        headings = [*grid.heads, *grid.columns]
        lines = [_row(list(map(_text, headings))), "|---" * len(headings) + "|"]
        for heads, cells in grid.rows:
            noted = [[entry._replace(note=matrix.count_text(entry.run)) for entry in cell] for cell in cells]
            texts = [", ".join(dict.fromkeys(map(_entry, cell))) for cell in noted]
            lines.append(_row([*map(_text, heads), *texts]))
        yield from (f"### Sweep of {_text(grid.case)}", *map(_text, grid.sentences), "\n".join(lines))


def _races(runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        if race := matrix.race_text(run):
            yield f"- The attempts of {_text(matrix.name_of(run))}: {_text(race)}"


def _entry(entry: matrix.MatrixEntry) -> str:
    text = _text(matrix.entry_text(entry))
    if entry.run.troubled:
        return f"❌ **{text}**"
    return f"{_MARKS.get(entry.run.outcome, '')} {text}"


def _troubles(runs: Sequence[Run]) -> Iterator[str]:
    troubled = [run for run in runs if run.troubled]
    for run in troubled[:_DETAILED_RUNS]:
        yield f"### {run.status.upper()}: {_text(matrix.name_of(run))}"
        yield _fenced(details(run))
    if len(troubled) > _DETAILED_RUNS:
        yield f"The HTML report details {len(troubled) - _DETAILED_RUNS} more."


def _stacks(runs: Sequence[Run]) -> Iterator[str]:
    for run in islice(filter(matrix.passing_stacks, runs), _DETAILED_RUNS):
        yield f"### Stacks: {_text(matrix.name_of(run))}"
        yield _fenced(printable(excerpt(matrix.passing_stacks(run), _STACK_CHARACTERS)))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _skips(runs: Sequence[Run]) -> Iterator[str]:
    for reason, skipped in matrix.skips(runs).items():
        cases = dict.fromkeys(run.case for run in skipped)
        yield f"- Skipped {_text(', '.join(cases))}: {_text(reason)}"


def _builds(runs: Sequence[Run]) -> Iterator[str]:
    for target, build in builds.builds_of(runs):
        yield f"- {_text(target)} is {_text(builds.with_packages(build))}"


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    # A character reference is text in every dialect, which a backslash escape is not.
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", one_line(text))
