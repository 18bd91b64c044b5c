"""`mpibed shrink`: writes the smallest case that still reproduces."""

from __future__ import annotations

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mpibed.cli import _options
from mpibed.cli._progress import Progress
from mpibed.support.combinations import with_values
from mpibed.support.errors import ExitCode, UsageError
from mpibed.support.text import notify, one_line, printable

if TYPE_CHECKING:
    from mpibed.authoring.baseline import Baseline
    from mpibed.case.model import Case
    from mpibed.running.options import Sanitizer


@click.command()
@_options.case_argument
@_options.target_option("names", "The bad target; again for the good one.", multiple=True)
@_options.backend_option
@_options.env_option
@_options.matrix_option
@_options.repeat_option("Green runs before the bug counts as gone, unless its rate asks for more.")
@_options.seed_option
@_options.sanitize_option
@click.option(
    "-o", "output", type=_options.OUTPUT_FILE, required=True, metavar="FILE", help="Where to write the case."
)
def command(
    path: Path,
    names: tuple[str, ...],
    backend: str,
    env: dict[str, str],
    matrix: dict[str, list[str]],
    repeat: int | None,
    seed: int | None,
    sanitize: Sanitizer | None,
    output: Path,
) -> None:
    """Remove options, variables, ranks, nodes and NICs that the bug does not need.

    The case stays reproduced on the bad target, by default `python+DEFECT`, and fixed on the good one, by
    default `python`. Its checks are not changed. A race gets as many runs at each step as its rate asks for.
    After Ctrl-C, FILE holds the smallest case so far.
    """
    from mpibed.authoring.baseline import Baseline
    from mpibed.authoring.races import Trials
    from mpibed.backends import Backends
    from mpibed.running.options import Options

    case = _load(path, names, matrix, output)
    with closing(Backends(backend)) as backends, Progress("runs") as progress:
        trials = Trials(
            backends, env, Options(seed=seed, sanitize=sanitize), _options.stepping(progress, seed)
        )
        baseline = Baseline(case, trials, repeat)
        _first_runs(baseline, names, progress)
        _shrink(baseline, case, output, progress)
    click.echo(baseline.how_sure())
    if words := Options(seed=seed, sanitize=sanitize).words():
        click.echo(f"A case does not hold options, so run it with {' '.join(words)}.")
    click.echo(printable(f"Wrote {output}."))


def _load(path: Path, names: tuple[str, ...], matrix: dict[str, list[str]], output: Path) -> Case:
    from mpibed.authoring.shrink import moved, prepare_shrunk
    from mpibed.case.files import case_inputs
    from mpibed.case.loading import load_case
    from mpibed.case.matrix import with_matrix

    case = with_matrix(load_case(path), matrix)
    if output.exists() and output.samefile(path):
        raise UsageError("-o names the case itself, whose comments would be lost; give another file")
    prepare_shrunk(output, case, case_inputs([case], names))
    moved(case, output)  # only to refuse now, and not after the first runs, a case that cannot be moved
    if case.symptom is None or not (names or case.defect):
        raise UsageError(f"{case.path} needs a `symptom`, and a `defect` or a --target that reproduces it")
    return case


def _first_runs(baseline: Baseline, names: tuple[str, ...], progress: Progress) -> None:
    from mpibed.reports.terminal import details
    from mpibed.targets import DEFAULT, default_targets, resolve_all, resolve_one

    progress.doing = "measuring the original"
    if not baseline.learn(resolve_all(names) or default_targets(baseline.case.defect)):
        notify(
            f"nothing to shrink: the case is {_told(baseline)}; it must be reproduced, and elsewhere fixed"
        )
        for _, run in baseline.wanted:
            if run.outcome == "unexpected":
                click.echo(details(run), err=True)
        sys.exit(ExitCode.NOT_AS_PREDICTED)
    if not baseline.has_good_target and not baseline.add_if_good(resolve_one(DEFAULT)):
        notify(f"the case is not fixed on `{DEFAULT}`, so only the symptom is kept; add a good --target")


def _shrink(baseline: Baseline, original: Case, output: Path, progress: Progress) -> None:
    from mpibed.authoring.shrink import moved, shrink, steps_left, write_shrunk
    from mpibed.case.matrix import values_of

    def keep(smaller: Case, what: str) -> None:
        baseline.case = smaller
        write_shrunk(moved(baseline.with_repeat(smaller), output), original)
        progress.expect(steps_left(smaller) * baseline.green_runs, "shrinking")
        if what:
            progress.echo(one_line(what))

    keep(baseline.case, with_values(_told(baseline), values_of(baseline.case)))
    # A step can turn a steady bug into a race, and later steps were then given up too soon.
    while True:
        was_steady, before = baseline.rate.steady, baseline.case
        if not was_steady:
            progress.echo(f"it is a race, which showed in {baseline.rate}")
        if shrink(before, baseline.holds_for, keep) != before:
            baseline.measure()
            keep(baseline.case, "")
        if not was_steady or baseline.rate.steady:
            return


def _told(baseline: Baseline) -> str:
    from mpibed.reports.matrix import outcome_text

    return ", ".join(f"{outcome_text(run)} on {run.target}" for _, run in baseline.wanted)
