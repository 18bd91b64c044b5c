"""`mpibed shrink`: writes the smallest case that still reproduces."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mpibed.cli._options import OUTPUT_FILE, backend_option, env_option
from mpibed.support.errors import ExitCode, UsageError
from mpibed.support.text import notify, one_line, printable

if TYPE_CHECKING:
    from mpibed.case.model import Case
    from mpibed.results import Run
    from mpibed.targets.base import Target


@click.command()
@click.argument("path", metavar="CASE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--target", "names", multiple=True, metavar="T", help="The bad target; again for the good one.")
@backend_option
@env_option
@click.option(
    "-o", "output", type=OUTPUT_FILE, required=True, metavar="FILE", help="Where to write the case."
)
def command(path: Path, names: tuple[str, ...], backend: str, env: dict[str, str], output: Path) -> None:
    """Remove options, variables, ranks, nodes and NICs that the bug does not need.

    The case stays reproduced on the bad target, by default `python+DEFECT`, and fixed on the good one, by
    default `python`. Its checks are not changed. After Ctrl-C, FILE holds the smallest case so far.
    """
    from mpibed.authoring.shrink import moved, prepare_shrunk, shrink, write_shrunk
    from mpibed.backends import Backends
    from mpibed.case.files import case_inputs
    from mpibed.case.loading import load_case
    from mpibed.running.cases import run_case

    case = load_case(path)
    if output.exists() and output.samefile(path):
        raise UsageError("-o names the case itself, whose comments would be lost; give another file")
    prepare_shrunk(output, case, case_inputs([case], names))
    moved(case, output)  # only to refuse now, and not after the first runs, a case that cannot be moved

    def keep(smaller: Case, what: str) -> None:
        write_shrunk(moved(smaller, output), case)
        click.echo(one_line(what))

    with closing(Backends(backend)) as backends:
        run_on = partial(run_case, backend=backends, env=env)
        wanted = _first_runs(case, names, run_on)
        keep(case, _told(wanted))
        # With no good target, any failure might pass for the symptom, such as that of a missing program.
        # A smaller case must then also end in the same way as the original.
        view = _outcome if any(run.outcome == "fixed" for _, run in wanted) else _ending

        def behaves_alike(smaller: Case) -> bool:
            return all(view(run_on(smaller, target)) == view(run) for target, run in wanted)

        shrink(case, behaves_alike, keep)
    click.echo(printable(f"Wrote {output}."))


def _outcome(run: Run) -> object:
    return run.outcome


def _ending(run: Run) -> object:
    return run.outcome, run.exit, run.signals, bool(run.ranks), bool(run.stdout)


def _told(runs: list[tuple[Target, Run]]) -> str:
    from mpibed.reports.matrix import outcome_text

    return ", ".join(f"{outcome_text(run)} on {run.target}" for _, run in runs)


def _first_runs(
    case: Case, names: tuple[str, ...], run_on: Callable[[Case, Target], Run]
) -> list[tuple[Target, Run]]:
    """Run the original case on each target, to learn what a smaller one must keep.

    The bad targets come first in the result. Most steps that fail lose the symptom, so that saves runs.
    """
    from mpibed.reports.terminal import details
    from mpibed.targets import DEFAULT, default_targets, resolve_all, resolve_one

    if case.symptom is None or not (names or case.defect):
        raise UsageError(f"{case.path} needs a `symptom`, and a `defect` or a --target that reproduces it")
    targets = resolve_all(names) or default_targets(case.defect)
    wanted = []
    for target in targets:
        run = run_on(case, target)
        run.require_judgement()
        wanted.append((target, run))
    outcomes = {run.outcome for _, run in wanted}
    if "reproduced" not in outcomes or "unexpected" in outcomes:
        notify(f"nothing to shrink: the case is {_told(wanted)}; it must be reproduced, and elsewhere fixed")
        for _, run in wanted:
            if run.outcome == "unexpected":
                click.echo(details(run), err=True)
        sys.exit(ExitCode.NOT_AS_PREDICTED)
    if "fixed" not in outcomes:
        good = resolve_one(DEFAULT)
        run = run_on(case, good)
        if run.outcome == "fixed":
            wanted.append((good, run))
        else:
            notify(f"the case is not fixed on `{DEFAULT}`, so only the symptom is kept; add a good --target")
    return sorted(wanted, key=lambda pair: pair[1].outcome != "reproduced")
