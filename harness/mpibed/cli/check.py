"""`mpibed check`: validates cases."""

import sys
from pathlib import Path

import click

from mpibed.cli._completion import complete_cases
from mpibed.support.errors import ExitCode
from mpibed.support.text import notify, plural


@click.command()
@click.argument(
    "paths",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
    shell_complete=complete_cases,
)
def command(paths: tuple[Path, ...]) -> None:
    """Validate case files or folders, and run nothing.

    Exit codes: 0 all valid; 2 some case is not; 5 there is no case.
    """
    from mpibed.case.loading import load_cases, no_case_in

    cases = load_cases(paths)
    if not cases:
        notify(no_case_in(paths))
        sys.exit(ExitCode.NOTHING_RAN)
    click.echo(plural(len(cases), "valid case"))
