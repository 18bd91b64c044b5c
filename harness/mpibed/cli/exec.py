"""`mpibed exec`: runs a command on a cluster."""

import sys
from pathlib import Path

import click

from mpibed.cli._options import OUTPUT_FILE, backend_option
from mpibed.targets import FORMS, resolve_one


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--cluster",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A case, or a file that holds `cluster:` alone. By default there is one node.",
)
@click.option("--target", default="python", metavar="T", help=f"One of: {FORMS}.")
@backend_option
@click.option("--json", "results", type=OUTPUT_FILE, metavar="FILE", help="Write the output and the facts.")
@click.argument("argv", nargs=-1, metavar="[--] [COMMAND]...")
def command(
    cluster: Path | None, target: str, backend: str, results: Path | None, argv: tuple[str, ...]
) -> None:
    """Run a command, or a shell, on a cluster's first node.

    It runs in the current directory, with live output and no timeout, and mpibed exits with its status.
    """
    from mpibed.case.inputs import case_inputs, command_inputs
    from mpibed.case.loading import empty_case, load_cluster
    from mpibed.results import encode
    from mpibed.running.execution import execute
    from mpibed.support.output_files import prepare_reports, write_whole

    case = load_cluster(cluster) if cluster else empty_case(Path("exec"))
    chosen = resolve_one(target)
    if results:
        inputs = case_inputs([case] if cluster else [], [target])
        prepare_reports({"json": results}, [*inputs, *command_inputs(argv)])
    # The system's own start-up file may reset PATH, and the target with it.
    status, seen = execute(argv or ("bash", "--norc"), case, chosen, backend, record=results is not None)
    if results and seen:
        prepare_reports({"json": results}, [])  # the command may have written that file itself
        write_whole(results, encode([seen]))
    sys.exit(status)
