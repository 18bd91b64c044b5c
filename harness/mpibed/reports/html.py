"""The HTML report: one file with no script, which loads nothing from anywhere."""

from functools import cache

import jinja2
from markupsafe import Markup

from mpibed.reports import builds, drawing, matrix, sweeps, timeline
from mpibed.results import Results
from mpibed.results.stacks import rows
from mpibed.support.combinations import assignments
from mpibed.support.ranklist import format_ranks
from mpibed.support.text import excerpt, plural, printable

_OUTPUT_CHARACTERS = 64 * 1024
_SHOWN_DECISIONS = 200
_OPEN_RUNS = 20


def render(results: Results) -> str:
    troubled = [number for number, run in enumerate(results.runs) if run.troubled]
    return _template().render(results=results, runs=results.runs, opened=troubled[:_OPEN_RUNS])


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mpibed", "reports"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        matrix=matrix,
        sweeps=sweeps,
        assignments=assignments,
        builds=builds,
        stack_rows=rows,
        drawing=drawing,
        timeline=timeline,
        format_ranks=format_ranks,
        excerpt=excerpt,
        plural=plural,
        OUTPUT_CHARACTERS=_OUTPUT_CHARACTERS,
        SHOWN_DECISIONS=_SHOWN_DECISIONS,
    )
    return environment.get_template("report.html.j2")


def _shown(value: object) -> object:
    """Every value passes through here on its way into the page, and is escaped afterwards."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
