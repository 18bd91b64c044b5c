"""`mpibed explain`: shows what a case's job decided, and why."""

from contextlib import closing
from pathlib import Path

import click

from mpibed.cli._options import backend_option, env_option
from mpibed.support.errors import UsageError
from mpibed.support.text import printable


@click.command()
@click.argument("path", metavar="CASE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--target", "names", multiple=True, metavar="T", help="Give two to see where they first differ."
)
@backend_option
@env_option
def command(path: Path, names: tuple[str, ...], backend: str, env: dict[str, str]) -> None:
    """Show placement, variables, and every selection with each bid and reason.

    Without --target, a case with a defect is explained on `python+DEFECT` and `python`.
    """
    from mpibed.backends import Backends
    from mpibed.case.loading import load_case
    from mpibed.reports.explanation import explain
    from mpibed.running.cases import run_case
    from mpibed.targets import default_targets, resolve_all

    case = load_case(path)
    targets = resolve_all(names) or default_targets(case.defect)[::-1]
    if len(targets) > 2:
        raise UsageError(f"explain takes one target or two, not {len(targets)}")
    with closing(Backends(backend)) as backends:
        runs = [run_case(case, target, backends, env=env) for target in targets]
    some_started = any(run.ranks for run in runs)
    for run in runs:
        # A launch that one target refuses is an error, but beside one that started it is worth explaining.
        is_the_difference = some_started and run.outcome == "error" and run.exit
        if not run.ranks and not is_the_difference:
            run.require_judgement()
    click.echo(printable(explain(runs)))
