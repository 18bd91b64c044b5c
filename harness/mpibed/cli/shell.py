"""`mpibed shell`: opens a terminal on a case's nodes."""

import sys
from contextlib import closing
from pathlib import Path

import click

from mpibed.cli._options import backend_option, case_argument, env_option, matrix_option, target_option
from mpibed.support.text import notify


@click.command()
@case_argument
@target_option("name", "By default `python`, with the case's defect.")
@backend_option
@env_option
@matrix_option
@click.option("-c", "script", metavar="COMMAND", help="Run this with bash, and leave.")
def command(
    path: Path,
    name: str | None,
    backend: str,
    env: dict[str, str],
    matrix: dict[str, list[str]],
    script: str | None,
) -> None:
    """Open a shell on a case's first node, with its files, target and cluster in place.

    There, `run-case` runs the case's script, and `ssh NODE` opens a shell on another node. The nodes and
    their files are gone when you leave, and mpibed exits with the shell's status.
    """
    from mpibed.backends import Backends
    from mpibed.case.files import working_files
    from mpibed.case.loading import load_case
    from mpibed.case.matrix import cells, values_of, with_matrix
    from mpibed.running.cases import testbed_for
    from mpibed.running.interactive import RUN_CASE
    from mpibed.running.options import Options
    from mpibed.support.combinations import assignments
    from mpibed.targets import default_targets, resolve_one

    case, *others = cells(with_matrix(load_case(path), matrix))
    values = values_of(case)
    if others:
        notify(f"taking the first combination, {' '.join(assignments(values))}. Choose another with --matrix")
    target = resolve_one(name) if name else default_targets(case.defect)[-1]
    with closing(Backends(backend)) as backends:
        testbed = testbed_for(case, target, backends, env)
        if script is None:
            nodes = ", ".join(node.name for node in testbed.cluster.nodes)
            notify(
                f"{case.name} on {target.name} ({testbed.backend.name}: {nodes}). `{RUN_CASE}` runs its "
                "script. Files that you make here are gone when you leave"
            )
        status = testbed.shell(case.run, script, files=working_files(case), options=Options(variables=values))
    sys.exit(status)
