"""`mpibed run`: runs cases on targets, and compares each outcome with the prediction."""

from __future__ import annotations

import os
import sys
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mpibed.cli._options import backend_option, env_option, report_files, report_options
from mpibed.support import limits
from mpibed.support.errors import ExitCode
from mpibed.support.paths import bundled
from mpibed.support.text import notify
from mpibed.targets import resolve_all

if TYPE_CHECKING:
    from mpibed.case.model import Case
    from mpibed.results import Prediction, Results, Run, Shard
    from mpibed.running.options import Options, Sanitizer
    from mpibed.running.planning import Planned


def _workers(text: str) -> int:
    if text == "auto":
        return os.cpu_count() or 1
    if not (text.isascii() and text.isdigit() and int(text) <= limits.WORKERS):
        raise click.BadParameter(f"give a number up to {limits.WORKERS}, or auto")
    return int(text)


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--target", "targets", multiple=True, metavar="T", help="Repeatable; `mpibed targets` lists them."
)
@backend_option
@env_option
@click.option("-k", "keywords", default="", metavar="EXPR", help="Select by `case[target]`, as in pytest.")
@click.option("-n", "workers", default="1", type=_workers, metavar="N", help="Runs at a time, or auto.")
@click.option("--shard", default="1/1", metavar="I/N", help="Do only the Ith of N parts of the runs.")
@click.option("--predict", type=click.Choice(["fixed", "reproduced"]), help="Override the prediction.")
@click.option("--fail-on-skip", is_flag=True, help="Exit with 1 if a run is skipped.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save each run's working files, output by rank and core files.",
)
@click.option(
    "--sanitize", type=click.Choice(["address"]), help="Build the case's programs with a sanitizer."
)
@report_options
def command(
    paths: tuple[Path, ...],
    targets: tuple[str, ...],
    backend: str,
    env: dict[str, str],
    keywords: str,
    workers: int,
    shard: str,
    predict: Prediction | None,
    fail_on_skip: bool,
    keep: Path | None,
    sanitize: Sanitizer | None,
    **reports: Path | None,
) -> None:
    """Run cases, red and green.

    PATHS are case files or folders: by default ./cases, or else the bundled cases. Without --target, each
    case runs on `python` and, if it has a defect, on `python+DEFECT`.

    Exit codes: 0 all as predicted; 1 some run was not; 2 invalid case or usage; 3 testbed error;
    5 nothing ran.
    """
    from mpibed.case.files import case_inputs
    from mpibed.reports.terminal import summary
    from mpibed.reports.writing import write_reports
    from mpibed.results import Shard, exit_code
    from mpibed.running.options import Options
    from mpibed.running.planning import parse_shard, plan_digest

    part = parse_shard(shard)
    cases, selected = _plan(paths, targets, keywords, part)
    shards = []
    if part.step > 1:
        shards.append(Shard(part.start + 1, part.step, plan_digest(selected, backend, predict)))
    files = report_files(reports, case_inputs(cases, targets))
    options = Options(keep=keep, sanitize=sanitize)
    results = _run(selected[part], shards, backend, predict, env, workers, files, options)
    try:
        write_reports(files, results)
    finally:
        click.echo(summary(results))
    sys.exit(ExitCode.INTERRUPTED if results.interrupted else exit_code(results.runs, fail_on_skip))


def _plan(
    paths: tuple[Path, ...], targets: tuple[str, ...], keywords: str, part: slice
) -> tuple[list[Case], list[Planned]]:
    """Return every case that was read, and the runs of all shards together."""
    from mpibed.case.loading import load_cases, no_case_in
    from mpibed.running.planning import parse_keywords, plan

    wanted = parse_keywords(keywords)
    paths = paths or (Path("cases") if Path("cases").is_dir() else bundled("cases"),)
    cases = load_cases(paths)
    everything = plan(cases, resolve_all(targets))
    selected = [each for each in everything if wanted(each.label)]
    if not everything:
        notify(no_case_in(paths))
    elif not selected[part]:
        notify(f"-k and --shard leave none of the {len(everything)} runs")
    return cases, selected


def _run(
    planned: list[Planned],
    shards: list[Shard],
    backend: str,
    predict: Prediction | None,
    env: dict[str, str],
    workers: int,
    files: dict[str, Path],
    options: Options,
) -> Results:
    from mpibed.reports.terminal import progress_line
    from mpibed.reports.writing import Checkpoints
    from mpibed.results import Results
    from mpibed.running.suite import Suite

    done = count(1)

    def on_run(run: Run) -> None:
        checkpoints.update()
        with suppress(OSError):  # a reader that has gone, such as `head`, must not cost the results
            click.echo(progress_line(run, next(done), len(planned)))

    def so_far() -> Results:
        runs = suite.runs
        return Results(runs=runs, interrupted=len(runs) < len(planned), shards=shards)

    suite = Suite(planned, backend, predict, on_run, env, options)
    with closing(Checkpoints(files, so_far)) as checkpoints, suppress(KeyboardInterrupt):
        suite.run(workers)
    return so_far()
