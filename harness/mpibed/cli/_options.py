"""Options that several commands take."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

import click

from mpibed.backends import choices
from mpibed.running.environment import parse_passed
from mpibed.support.output_files import prepare_reports

F = TypeVar("F", bound=Callable[..., object])

OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)

_REPORTS = {
    "json": "Write the results as JSON.",
    "junit": "Write JUnit XML.",
    "html": "Write a self-contained HTML report.",
    "markdown": "Write a Markdown summary.",
}


def backend_option(function: F) -> F:
    text = "What makes the nodes; `auto` takes the first that works and can run the case."
    return click.option("--backend", type=click.Choice(choices()), default="auto", help=text)(function)


def env_option(function: F) -> F:
    """Add `--env`. The command gets the variables as `env`, a mapping."""
    text = "Pass a variable of yours to the script, or set one. Repeatable."
    return click.option("--env", multiple=True, metavar="NAME[=VALUE]", callback=_env, help=text)(function)


def _env(context: click.Context, option: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    return parse_passed(words)


def report_options(function: F) -> F:
    """Add an option for each kind of report. The command collects them with `**reports`."""
    for kind, text in reversed(_REPORTS.items()):
        function = click.option(f"--{kind}", type=OUTPUT_FILE, metavar="FILE", help=text)(function)
    return function


def report_files(reports: Mapping[str, Path | None], inputs: Iterable[Path]) -> dict[str, Path]:
    """Return the reports that were asked for, once it is clear that they can be written."""
    files = {kind: path for kind in _REPORTS if (path := reports[kind])}
    prepare_reports(files, inputs)
    return files
