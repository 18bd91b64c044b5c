"""`mpibed run`: runs cases on targets, and compares each outcome with the prediction."""

from __future__ import annotations

import os
import sys
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mpibed.case import limits
from mpibed.cli._options import backend_option, report_files, report_options
from mpibed.errors import ExitCode
from mpibed.paths import bundled
from mpibed.targets import FORMS, resolve_all
from mpibed.text import notify

if TYPE_CHECKING:
    from mpibed.planning import Planned
    from mpibed.results import Prediction, Run


def _workers(text: str) -> int:
    if text == "auto":
        return os.cpu_count() or 1
    if not (text.isascii() and text.isdigit() and int(text) <= limits.WORKERS):
        raise ValueError(f"give a number up to {limits.WORKERS}, or auto")
    return int(text)


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--target", "targets", multiple=True, metavar="T", help=f"Repeatable. One of: {FORMS}.")
@backend_option
@click.option("-k", "keywords", default="", metavar="EXPR", help="Select by `case[target]`, as in pytest.")
@click.option("-n", "workers", default="1", type=_workers, metavar="N", help="Runs at a time, or auto.")
@click.option("--shard", default="1/1", metavar="I/N", help="Do only the Ith of N parts of the runs.")
@click.option("--predict", type=click.Choice(["fixed", "reproduced"]), help="Override the prediction.")
@click.option("--fail-on-skip", is_flag=True, help="Exit with 1 if a run is skipped.")
@report_options
def command(
    paths: tuple[Path, ...],
    targets: tuple[str, ...],
    backend: str,
    keywords: str,
    workers: int,
    shard: str,
    predict: Prediction | None,
    fail_on_skip: bool,
    **reports: Path | None,
) -> None:
    """Run cases, red and green.

    PATHS are case files or folders: by default ./cases, or else the bundled cases. Without --target, each
    case runs on `python` and, if it has a defect, on `python+DEFECT`.

    Exit codes: 0 all as predicted; 1 some run was not; 2 invalid case or usage; 3 testbed error;
    5 nothing ran.
    """
    from mpibed.reports.terminal import summary
    from mpibed.reports.writing import write_reports
    from mpibed.results import exit_code

    planned = _plan(paths, targets, keywords, shard)
    files = report_files(reports)
    runs, interrupted = _run(planned, backend, predict, workers, files)
    try:
        write_reports(files, runs, interrupted)
    finally:
        click.echo(summary(runs, interrupted))
    sys.exit(ExitCode.INTERRUPTED if interrupted else exit_code(runs, fail_on_skip))


def _plan(paths: tuple[Path, ...], targets: tuple[str, ...], keywords: str, shard: str) -> list[Planned]:
    from mpibed.case.loading import load_cases, no_case_in
    from mpibed.planning import parse_keywords, parse_shard, plan

    selected, part = parse_keywords(keywords), parse_shard(shard)
    paths = paths or (Path("cases") if Path("cases").is_dir() else bundled("cases"),)
    everything = plan(load_cases(paths), resolve_all(targets))
    planned = [each for each in everything if selected(each.label)][part]
    if not everything:
        notify(no_case_in(paths))
    elif not planned:
        notify(f"-k and --shard leave none of the {len(everything)} runs")
    return planned


def _run(
    planned: list[Planned], backend: str, predict: Prediction | None, workers: int, files: dict[str, Path]
) -> tuple[list[Run], bool]:
    from mpibed.reports.terminal import progress_line
    from mpibed.reports.writing import Checkpoints
    from mpibed.suite import Suite

    done = count(1)

    def on_run(run: Run) -> None:
        checkpoints.update()
        with suppress(OSError):  # a reader that has gone, such as `head`, must not cost the results
            click.echo(progress_line(run, next(done), len(planned)))

    suite = Suite(planned, backend, predict, on_run)
    with closing(Checkpoints(files, lambda: suite.runs)) as checkpoints, suppress(KeyboardInterrupt):
        suite.run(workers)
    return suite.runs, len(suite.runs) < len(planned)
