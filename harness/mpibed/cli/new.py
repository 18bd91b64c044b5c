"""`mpibed new`: writes a case from a pasted bug report."""

from __future__ import annotations

import io
import os
import shlex
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn

import click

from mpibed.cli._options import backend_option, env_option
from mpibed.support import limits
from mpibed.support.errors import ExitCode, UsageError
from mpibed.support.text import notify, one_line, printable

if TYPE_CHECKING:
    from mpibed.authoring.draft import Draft
    from mpibed.case.model import Case

_WHAT_TO_CHECK = "Write `symptom` and `expect`, or have them proposed: mpibed new {name} --record BAD GOOD"


@click.command()
@click.argument("name")
@click.option(
    "--from", "report", type=click.File("rb"), metavar="FILE", help="The report; - is standard input."
)
@click.option("--program", type=click.File("rb"), metavar="FILE", help="The reproducer, in Python or C.")
@click.option("--topology", metavar="FILE", help="The reporter's lstopo XML, or hwloc synthetic text.")
@click.option("--record", nargs=2, metavar="BAD GOOD", help="Run the case on two targets and propose checks.")
@backend_option
@env_option
def command(
    name: str,
    report: BinaryIO | None,
    program: BinaryIO | None,
    topology: str | None,
    record: tuple[str, str] | None,
    backend: str,
    env: dict[str, str],
) -> None:
    """Write NAME.yaml from a pasted bug report.

    Nothing in the report is executed, unless --record asks to run the new case. No file is overwritten:
    with --record and no --from, the checks proposed for an existing NAME.yaml are printed.
    """
    from mpibed.authoring.draft import annotated
    from mpibed.case.loading import is_case_file, parse_case

    path = Path(name if is_case_file(Path(name)) else f"{name}.yaml")
    if report is None:
        if not record or not path.exists():
            raise UsageError("give the report with --from FILE, or --from - to paste it")
        _print_proposal(path, record, backend, env)
    if not is_case_file(path):
        raise UsageError(f"'{name}' cannot name a case; give a name that does not start with a dot")
    if os.path.lexists(path):
        raise UsageError(f"{path} exists, and no file is overwritten; choose another name")
    draft = _draft(path, report, program, topology)
    case = parse_case(annotated(draft.case, [], None).encode(), path)
    recorded = None
    if record and draft.missing:
        notify(f"no checks were proposed: the case lacks the program {draft.missing[0]}")
    elif record:
        recorded = _recorded(case, record, backend, env)
    todo = draft.todo + ([] if recorded else [_WHAT_TO_CHECK.format(name=shlex.quote(name))])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(annotated(recorded or case, todo, draft.report.release))
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    click.echo(printable(f"Wrote {path}. Left to fill in:" if todo else f"Wrote {path}."))
    for item in todo:
        click.echo(f"  - {one_line(item)}")
    sys.exit(ExitCode.NOT_AS_PREDICTED if record and not recorded else ExitCode.OK)


def _draft(path: Path, report: BinaryIO, program: BinaryIO | None, topology: str | None) -> Draft:
    from mpibed.authoring.draft import Draft
    from mpibed.authoring.paste import read_report
    from mpibed.case.validation import validate
    from mpibed.support.errors import Invalid

    found = read_report(_text(report, "the report"))
    if not found.launches:
        advice = "add the command that shows the bug, on a line of its own"
        if "srun " in found.text:
            advice = "there is no Slurm here, so add the `srun` command again as an mpirun command"
        raise UsageError(f"found no mpirun or mpiexec command in the report; {advice}")
    if topology and os.path.isfile(topology):
        topology = os.path.relpath(topology, path.parent)
    given = (Path(program.name).name, _text(program, "the program")) if program else None
    draft = Draft(found, path, given, topology)
    try:
        validate(draft.case)
    except Invalid as error:
        raise UsageError(f"wrote nothing, as the case would be invalid: {error}") from None
    return draft


def _text(file: BinaryIO, what: str) -> str:
    data = file.read(limits.REPORT_BYTES + 1)
    if len(data) > limits.REPORT_BYTES:
        limit = f"{limits.REPORT_BYTES // limits.MIB} MiB"
        raise UsageError(f"{what} is larger than the limit of {limit}; leave out its long logs")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"line {line} of {what} is not UTF-8; save it as UTF-8") from None
    return text.replace("\0", "")  # 5.0's mpirun scatters these in its output


def _recorded(case: Case, names: tuple[str, str], backend: str, env: dict[str, str]) -> Case | None:
    """Give the case with its proposed checks, or say why there are none."""
    from mpibed.authoring.record import NothingRecorded, Recorder
    from mpibed.backends import Backends
    from mpibed.targets import resolve_one

    bad, good = map(resolve_one, names)
    with closing(Backends(backend)) as backends:
        try:
            return Recorder(bad, good, backends, env).record(case)
        except NothingRecorded as reason:
            notify(f"no checks were proposed: {reason}")
            return None


def _print_proposal(path: Path, names: tuple[str, str], backend: str, env: dict[str, str]) -> NoReturn:
    from mpibed.case.loading import dump_case, load_case

    recorded = _recorded(load_case(path), names, backend, env)
    if recorded:
        click.echo(dump_case(recorded), nl=False)
    sys.exit(ExitCode.OK if recorded else ExitCode.NOT_AS_PREDICTED)
