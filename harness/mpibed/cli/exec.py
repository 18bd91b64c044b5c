"""`mpibed exec`: runs a command on a cluster."""

import sys
from pathlib import Path

import click

from mpibed.cli._options import OUTPUT_FILE, backend_option, target_option
from mpibed.targets import DEFAULT


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--cluster",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A case, or a file that holds `cluster:` alone. By default there is one node.",
)
@target_option("target", "The MPI; `mpibed targets` lists them.", default=DEFAULT)
@backend_option
@click.option("--json", "results", type=OUTPUT_FILE, metavar="FILE", help="Write the output and the facts.")
@click.argument("argv", nargs=-1, metavar="[--] [COMMAND]...")
def command(
    cluster: Path | None, target: str, backend: str, results: Path | None, argv: tuple[str, ...]
) -> None:
    """Run a command, or a shell, on a cluster's first node.

    It runs in the current directory, with live output and no timeout, and mpibed exits with its status.
    """
    from mpibed.case.files import command_inputs
    from mpibed.case.loading import load_cluster
    from mpibed.results import encode
    from mpibed.running.testbed import Testbed
    from mpibed.support.output_files import prepare_reports, write_whole
    from mpibed.targets.base import Needs

    nodes, needs = None, Needs()
    if cluster:
        nodes, series = load_cluster(cluster)
        needs = Needs(series=series)
    if results:
        defect = target.partition("+")[2]
        prepare_reports({"json": results}, command_inputs([*argv, defect, str(cluster or "")]))
    with Testbed(nodes, target, backend, needs=needs) as testbed:
        # Without --norc, the system's bashrc may reset PATH, and the target's programs would be gone.
        status, seen = testbed.attach(argv or ("bash", "--norc"), Path.cwd(), facts=results is not None)
    if results and seen:
        seen.case = cluster.stem if cluster else "exec"
        prepare_reports({"json": results}, [])  # the command may have written that file itself
        write_whole(results, encode([seen]))
    sys.exit(status)
