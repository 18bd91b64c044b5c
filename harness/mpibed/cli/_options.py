"""Options that several commands take."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mpibed.backends import choices
from mpibed.cli._completion import complete_cases, complete_targets
from mpibed.cli._progress import Progress
from mpibed.running.environment import parse_passed
from mpibed.support import limits
from mpibed.support.combinations import parse_matrix
from mpibed.support.output_files import prepare_reports
from mpibed.support.text import notify

if TYPE_CHECKING:
    from mpibed.results import Run

F = TypeVar("F", bound=Callable[..., object])

OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)

_REPORTS = {
    "json": "Write the results as JSON.",
    "junit": "Write JUnit XML.",
    "html": "Write a self-contained HTML report.",
    "markdown": "Write a Markdown summary.",
}


def case_argument(function: F) -> F:
    """Add CASE. The command gets it as `path`."""
    file = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.argument("path", metavar="CASE", type=file, shell_complete=complete_cases)(function)


def target_option(name: str, text: str, **settings: Any) -> Callable[[F], F]:
    """Add `--target`, which the command gets under `name`. Give it `multiple=True` or a `default`."""
    return click.option("--target", name, metavar="T", help=text, shell_complete=complete_targets, **settings)


def matrix_option(function: F) -> F:
    """Add `--matrix`. The command gets `matrix`, for `case.matrix.with_matrix`."""
    text = "Give a variable these values, in place of those in the case's `matrix`. Repeatable."
    return click.option("--matrix", multiple=True, metavar="NAME=A,B", callback=_matrix, help=text)(function)


def _matrix(context: click.Context, option: click.Parameter, words: tuple[str, ...]) -> dict[str, list[str]]:
    return {} if context.resilient_parsing else parse_matrix(words)


def repeat_option(text: str) -> Callable[[F], F]:
    return click.option("--repeat", type=click.IntRange(1, limits.REPEAT), metavar="N", help=text)


def seed_option(function: F) -> F:
    text = "On the Python runtime, choose the order of matching by S. Further attempts get S+1, S+2..."
    return click.option("--seed", type=click.IntRange(min=0), metavar="S", help=text)(function)


def no_effect_of_seed(run: "Run") -> str | None:
    if run.target_kind != "real":
        return None
    return f"--seed has no effect on {run.target}: only the Python runtime can order its messages by a seed"


def stepping(progress: Progress, seed: int | None) -> Callable[["Run"], None]:
    """Return what counts each run as a step, and says once for a target that a seed has no effect on it."""
    tell = cache(notify)

    def on_run(run: "Run") -> None:
        progress.step()
        if seed is not None and (text := no_effect_of_seed(run)):
            tell(text)

    return on_run


def sanitize_option(function: F) -> F:
    text = "Build the case's programs with a sanitizer, and report its findings."
    return click.option("--sanitize", type=click.Choice(["address"]), help=text)(function)


def workers_option(function: F) -> F:
    text = "How many run at a time, or auto."
    return click.option("-n", "workers", default="1", type=_workers, metavar="N", help=text)(function)


def _workers(text: str) -> int:
    if text == "auto":
        return os.cpu_count() or 1
    if not (text.isascii() and text.isdigit() and int(text) <= limits.WORKERS):
        raise click.BadParameter(f"give a number up to {limits.WORKERS}, or auto")
    return int(text)


def backend_option(function: F) -> F:
    text = "What makes the nodes; `auto` takes the first that works and can run the case."
    return click.option("--backend", type=click.Choice(choices()), default="auto", help=text)(function)


def env_option(function: F) -> F:
    """Add `--env`. The command gets the variables as `env`, a mapping."""
    text = "Pass a variable of yours to the script, or set one. Repeatable."
    return click.option("--env", multiple=True, metavar="NAME[=VALUE]", callback=_env, help=text)(function)


def _env(context: click.Context, option: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    return {} if context.resilient_parsing else parse_passed(words)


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
