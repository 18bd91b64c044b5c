"""`mpibed explain`: shows what a case's job decided, and why."""

from contextlib import closing
from pathlib import Path

import click

from mpibed.cli._options import backend_option, case_argument, env_option, matrix_option, target_option
from mpibed.support.combinations import with_values
from mpibed.support.errors import UsageError
from mpibed.support.text import one_line, printable


@click.command()
@case_argument
@target_option("names", "Give two to see where they first differ.", multiple=True)
@backend_option
@env_option
@matrix_option
def command(
    path: Path, names: tuple[str, ...], backend: str, env: dict[str, str], matrix: dict[str, list[str]]
) -> None:
    """Show placement, variables, and every selection with each bid and reason.

    Without --target, a case with a defect is explained on `python+DEFECT` and `python`. Of a matrix, it takes
    the first combination that shows the bug, or else the first.
    """
    from mpibed.backends import Backends
    from mpibed.case.loading import load_case
    from mpibed.case.matrix import with_matrix
    from mpibed.reports.explanation import explain
    from mpibed.running.cases import run_case
    from mpibed.targets import default_targets, resolve_all

    case = with_matrix(load_case(path), matrix)
    targets = resolve_all(names) or default_targets(case.defect)[::-1]
    if len(targets) > 2:
        raise UsageError(f"explain takes one target or two, not {len(targets)}")
    with closing(Backends(backend)) as backends:
        runs = [run_case(case, target, backends, env=env) for target in targets]
        values = next((run for run in runs if run.outcome == "reproduced"), runs[0]).matrix
        runs = [
            run if run.matrix == values else run_case(case, target, backends, env=env, matrix=values)
            for target, run in zip(targets, runs, strict=True)
        ]
    some_started = any(run.ranks for run in runs)
    for run in runs:
        # A launch that one target refuses is an error, but beside one that started it is worth explaining.
        is_the_difference = some_started and run.outcome == "error" and run.exit
        if not run.ranks and not is_the_difference:
            run.require_judgement()
    if values:
        click.echo(one_line(with_values(case.name, values)) + "\n")
    click.echo(printable(explain(runs)))
