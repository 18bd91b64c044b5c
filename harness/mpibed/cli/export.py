"""`mpibed export`: writes a reproducer that needs no mpibed."""

import sys
from pathlib import Path

import click

from mpibed.cli._options import backend_option, case_argument, env_option, matrix_option, target_option
from mpibed.support.errors import ExitCode, UsageError
from mpibed.support.text import notify, one_line


@click.command()
@case_argument
@click.option(
    "-o",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="A new or empty folder.",
)
@target_option("name", "A real MPI. By default, the newest release in the case's `affected`.")
@backend_option
@env_option
@matrix_option
def command(
    path: Path,
    folder: Path,
    name: str | None,
    backend: str,
    env: dict[str, str],
    matrix: dict[str, list[str]],
) -> None:
    """Write a reproducer for someone who has no mpibed.

    It runs the case, and writes the sources, run.sh, a Dockerfile and compose.yaml for the nodes, and
    ISSUE.md with what the run printed. Of a matrix it takes the first combination that reproduces.

    It exits with 1 if the case has a symptom and the run did not show it.
    """
    from mpibed.authoring.export import default_target, export
    from mpibed.authoring.export.folder import prepare_folder, write_folder
    from mpibed.case.loading import load_case
    from mpibed.case.matrix import with_matrix
    from mpibed.running.cases import run_case
    from mpibed.running.expectations import needs_of
    from mpibed.targets import resolve_one

    case = with_matrix(load_case(path), matrix)
    target = resolve_one(name) if name else default_target(case)
    if target.traits(needs_of(case)).kind != "real":
        raise UsageError(
            f"{target.name} is part of mpibed. Export for a real MPI, such as --target openmpi@5.0.10"
        )
    prepare_folder(folder)
    notify(f"running {case.name} on {target.name}")
    run = run_case(case, target, backend, env=env)
    run.require_judgement()
    files, left_out = export(case, target, run, env)
    write_folder(folder, files)
    click.echo(one_line(f"Wrote {folder}. Paste its ISSUE.md, which also says how to run it."))
    for sentence in left_out:
        click.echo(f"Not carried over: {one_line(sentence)}")
    if case.symptom and run.outcome != "reproduced":
        notify(f"the symptom did not show on {target.name}, and ISSUE.md says so. Try another --target")
        sys.exit(ExitCode.NOT_AS_PREDICTED)
