"""`mpibed run`: runs cases on targets, and compares each outcome with the prediction."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from mpibed.cli import _options
from mpibed.cli._completion import complete_cases
from mpibed.cli._options import workers_option
from mpibed.cli._progress import Progress
from mpibed.support import limits
from mpibed.support.errors import ExitCode
from mpibed.support.output_files import prepare_kept
from mpibed.support.paths import bundled
from mpibed.support.text import notify, plural
from mpibed.targets import resolve_all

if TYPE_CHECKING:
    from mpibed.case.model import Case
    from mpibed.results import Outcome, Prediction, Results, Run, Shard
    from mpibed.running.options import Options
    from mpibed.running.planning import Planned
    from mpibed.targets.base import Target


class _Plan(NamedTuple):
    cases: list[Case]  # every one that was read
    whole: list[Planned]  # the runs of all shards together
    part: list[Planned]
    shards: list[Shard]


class _Settings(NamedTuple):
    backend: str
    predict: Prediction | None
    env: dict[str, str]
    workers: int
    exit_first: bool
    options: Options


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= limits.TIMEOUT:
            return float(text)
    raise click.BadParameter(f"give a number of seconds above 0 and at most {limits.TIMEOUT:,}")


@click.command()
@click.argument(
    "paths", nargs=-1, type=click.Path(exists=True, path_type=Path), shell_complete=complete_cases
)
@_options.target_option("names", "Repeatable; `mpibed targets` lists them.", multiple=True)
@_options.backend_option
@_options.env_option
@_options.matrix_option
@_options.repeat_option("Make N attempts, and give the rate at which the bug shows.")
@_options.seed_option
@click.option("--timeout", type=_seconds, metavar="S", help="Seconds per attempt, in place of the case's.")
@click.option("-k", "keywords", default="", metavar="EXPR", help="Select by `case[target]`, as in pytest.")
@click.option(
    "--lf", "--last-failed", "last_failed", is_flag=True, help="Do only the runs that failed last time."
)
@click.option("-x", "--exitfirst", "exit_first", is_flag=True, help="Stop after the first failure or error.")
@click.option("-v", "--verbose", is_flag=True, help="Show each script's output as it comes.")
@workers_option
@click.option("--shard", default="1/1", metavar="I/N", help="Do only the Ith of N parts of the runs.")
@click.option("--predict", type=click.Choice(["fixed", "reproduced"]), help="Override the prediction.")
@click.option("--fail-on-skip", is_flag=True, help="Exit with 1 if a run is skipped.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save each run's working files, output by rank and core files.",
)
@_options.sanitize_option
@_options.report_options
def command(names: tuple[str, ...], fail_on_skip: bool, **given: Any) -> None:
    """Run cases, red and green.

    PATHS are case files or folders: by default ./cases, or else the bundled cases. Without --target, each
    case runs on `python` and, if it has a defect, on `python+DEFECT`.

    Exit codes: 0 all as predicted; 1 some run was not; 2 invalid case or usage; 3 testbed error;
    5 nothing ran.
    """
    from mpibed.case.files import case_inputs
    from mpibed.reports.writing import write_reports
    from mpibed.results import exit_code
    from mpibed.running.last_failed import remember

    settings = _settings(**given)
    targets = resolve_all(names)
    plan = _plan(targets, settings, **given)
    files = _options.report_files(given, case_inputs(plan.cases, names))
    if settings.options.keep and plan.part:
        prepare_kept(settings.options.keep, files)
    results, interrupted = _run(plan, settings, files)
    remember(plan.part, results.runs)
    try:
        write_reports(files, results)
    finally:
        _conclude(results, targets)
    sys.exit(ExitCode.INTERRUPTED if interrupted else exit_code(results.runs, fail_on_skip))


def _settings(
    backend: str,
    predict: Prediction | None,
    env: dict[str, str],
    workers: int,
    exit_first: bool,
    verbose: bool,
    **given: Any,
) -> _Settings:
    from mpibed.running.environment import secrets_of
    from mpibed.running.live import Echo
    from mpibed.running.options import Options

    echo = Echo(secrets_of(env), shared=workers > 1) if verbose else None
    passed_on = {name: given[name] for name in ("keep", "sanitize", "repeat", "seed", "timeout")}
    return _Settings(backend, predict, env, workers, exit_first, Options(echo=echo, **passed_on))


def _plan(
    targets: list[Target],
    settings: _Settings,
    paths: tuple[Path, ...],
    matrix: dict[str, list[str]],
    keywords: str,
    shard: str,
    last_failed: bool,
    **_: Any,
) -> _Plan:
    from mpibed.case.loading import load_cases, no_case_in
    from mpibed.case.matrix import with_matrix
    from mpibed.results import Shard
    from mpibed.running.last_failed import failed_before
    from mpibed.running.planning import parse_keywords, parse_shard, plan, plan_digest, require_apart

    part, wanted = parse_shard(shard), parse_keywords(keywords)
    paths = paths or (Path("cases") if Path("cases").is_dir() else bundled("cases"),)
    cases = [with_matrix(case, matrix) for case in load_cases(paths)]
    for case in cases:
        require_apart(case, settings.env)
    everything = plan(cases, targets)
    whole = [each for each in everything if wanted(each.label)]
    if not everything:
        notify(no_case_in(paths))
    elif not whole[part]:
        notify(f"-k and --shard leave none of the {len(everything)} runs")
    elif last_failed and (failed := failed_before(whole[part])):
        notify(f"--lf: {len(failed)} of the {plural(len(whole[part]), 'run')} failed last time")
        return _Plan(cases, whole, failed, [])
    elif last_failed:
        notify("--lf: none of these runs failed last time, so all are done")
    if part.step == 1:
        return _Plan(cases, whole, whole, [])
    digest = plan_digest(whole, settings.backend, settings.predict, *settings.options.words())
    return _Plan(cases, whole, whole[part], [Shard(part.start + 1, part.step, digest)])


def _run(plan: _Plan, settings: _Settings, files: dict[str, Path]) -> tuple[Results, bool]:
    """Return the results, and whether the user interrupted."""
    from mpibed.reports.writing import Checkpoints
    from mpibed.results import Results
    from mpibed.running.suite import Suite

    def on_run(run: Run) -> None:
        checkpoints.update()
        display.finished(run)

    def so_far() -> Results:
        runs = suite.runs
        return Results(runs=runs, interrupted=len(runs) < len(plan.part), shards=plan.shards)

    backend, predict, env, workers, exit_first, options = settings
    display = _Display(plan.part, options)
    options = replace(options, on_attempt=display.attempted)
    suite = Suite(plan.part, backend, predict, on_run, env, options, whole=plan.whole, exit_first=exit_first)
    try:
        with closing(Checkpoints(files, so_far)) as checkpoints, display.progress:
            suite.run(workers)
    except KeyboardInterrupt:
        return so_far(), True
    if left := len(plan.part) - len(suite.runs):
        notify(f"-x: stopped after the first failure, with {plural(left, 'run')} not started")
    return so_far(), False


class _Display:
    """What is shown while the runs go on. With --repeat the progress counts attempts, and else runs."""

    def __init__(self, planned: list[Planned], options: Options) -> None:
        self._total = len(planned)
        self._options = options
        self._done = count(1)
        self._outcomes: Counter[Outcome] = Counter()
        self._told: set[str] = set()
        unit = "attempts" if options.repeat else "runs"
        self.progress = Progress(unit, len(planned) * (options.repeat or 1), wanted=not options.echo)

    def attempted(self, outcome: Outcome) -> None:
        if self._options.repeat:
            self._outcomes[outcome] += 1
            self.progress.doing = ", ".join(f"{number} {word}" for word, number in self._outcomes.items())
            self.progress.step()

    def finished(self, run: Run) -> None:
        from mpibed.reports.terminal import progress_line

        if self._options.repeat:
            self.progress.total -= self._options.repeat - run.attempts
        else:
            self.progress.step()
        self.progress.echo(progress_line(run, next(self._done), self._total))
        if (advice := self._advice(run)) and advice not in self._told:
            self._told.add(advice)
            notify(advice)

    def _advice(self, run: Run) -> str | None:
        if self._options.seed is not None:
            return _options.no_effect_of_seed(run)
        varies = run.interval and 0 < run.reproductions + run.unexpected < run.attempts
        if varies and run.target_kind == "python":
            return "if this is a race between messages, add --seed 1 to get a failing seed that replays"
        return None


def _conclude(results: Results, targets: list[Target]) -> None:
    from mpibed.reports.terminal import summary

    click.echo(summary(results))
    if targets:
        from mpibed.authoring.target_bugs import bugs_of_targets

        if bugs := bugs_of_targets(targets, results.runs):
            click.echo(f"\n{bugs}")
