"""`mpibed bisect`: finds the releases that have a case's bug, or judges one build for `git bisect run`."""

from __future__ import annotations

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mpibed.backends import Backends
from mpibed.cli._options import backend_option
from mpibed.errors import ExitCode, MpibedError, Skip, TestbedError, UsageError
from mpibed.targets import resolve_all, resolve_one
from mpibed.text import notify, one_line

if TYPE_CHECKING:
    from packaging.version import Version

    from mpibed.bisection import Answers, Span
    from mpibed.results import Run
    from mpibed.targets.base import Target

_EVERY_RELEASE = "openmpi@>=4"
# To `git bisect run`, any other status from 1 to 127 would mean that the commit is bad.
_GIT_STATUS = {"fixed": 0, "reproduced": 1}
_GIT_SKIP = 125


@click.command()
@click.argument("case", type=click.Path(path_type=Path))
@click.option("--target", "targets", multiple=True, metavar="T", help="Search only these, or this range.")
@backend_option
@click.option("--check", is_flag=True, help="Run one target. Exit with 0 fixed, 1 reproduced, 125 otherwise.")
def command(case: Path, targets: tuple[str, ...], backend: str, check: bool) -> None:
    """Find the releases where a bug appears and disappears.

    Exit codes without --check: 0 found; 1 no release has the bug; 2 invalid case or usage; 3 testbed error;
    5 no release could tell.
    """
    if check and len(targets) != 1:
        raise UsageError("--check needs exactly one --target, such as openmpi:PREFIX")
    with closing(Backends(backend)) as backends:
        sys.exit(_check(case, targets[0], backends) if check else _search(case, targets, backends))


def _check(path: Path, target: str, backends: Backends) -> int:
    from mpibed.case.loading import load_case
    from mpibed.runner import run_case

    try:
        run = run_case(load_case(path), resolve_one(target), backends)
    except MpibedError as error:
        notify(str(error))
        return _GIT_SKIP
    _show(run)
    return _GIT_STATUS.get(run.outcome, _GIT_SKIP)


def _search(path: Path, names: tuple[str, ...], backends: Backends) -> int:
    from mpibed.bisection import search
    from mpibed.case.loading import load_case
    from mpibed.runner import run_case

    case = load_case(path)
    if case.symptom is None:
        raise UsageError(f"{path} has no `symptom`, so no release can reproduce it. Add one")
    targets: dict[Version, Target] = {}
    for target in resolve_all(names or [_EVERY_RELEASE]):
        release = target.release(case)
        if (other := targets.setdefault(release, target)) is not target:
            raise UsageError(f"{other.name} and {target.name} are both release {release}. Leave one out")

    def has_bug(release: Version) -> bool | None:
        run = run_case(case, targets[release], backends)
        if run.outcome == "error":
            raise TestbedError(f"{run.target}: {run.reason}")
        _show(run)
        return {"reproduced": True, "fixed": False}.get(run.outcome)

    return _conclude(search(list(targets), has_bug))


def _show(run: Run) -> None:
    click.echo(one_line(f"{run.target}: {run.outcome}" + (f" ({run.reason})" if run.reason else "")))


def _conclude(answers: Answers) -> int:
    from mpibed.bisection import spans

    if all(answer is None for answer in answers.values()):
        raise Skip("no release was either reproduced or fixed; `mpibed run CASE --target T` shows why")
    found = spans(answers)
    if not found:
        click.echo("\nNo release that could be tried has the bug.")
        return ExitCode.NOT_AS_PREDICTED
    click.echo("\n" + "\n".join(map(_sentences, found)))
    ranges = ", ".join(f'"{span.range}"' for span in found)
    click.echo(f"affected: {ranges}" if len(found) == 1 else f"affected: [{ranges}]")
    return ExitCode.OK


def _sentences(span: Span) -> str:
    start = f"Already in {span.first}, the oldest release that could tell."
    end = f"Still in {span.last}, the newest release that could tell."
    if span.before:
        start = f"Appears in {span.first}; {span.before} does not have it."
    if span.after:
        end = f"Disappears in {span.after}; {span.last} still has it."
    return f"{start}\n{end}"
