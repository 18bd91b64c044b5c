"""`mpibed bisect`: finds the releases that have a case's bug, or judges one build for `git bisect run`."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mpibed.backends import Backends
from mpibed.cli import _options
from mpibed.cli._completion import complete_cases
from mpibed.cli._progress import Progress
from mpibed.support.combinations import with_values
from mpibed.support.errors import ExitCode, MpibedError, Skip, TestbedError, UsageError
from mpibed.support.families import TITLES, FamilyName
from mpibed.support.rates import sureness
from mpibed.support.text import notify, one_line, plural
from mpibed.targets import every_release, resolve_all, resolve_one

if TYPE_CHECKING:
    from packaging.version import Version

    from mpibed.authoring.bisection import Bisection, Span
    from mpibed.authoring.races import Trials
    from mpibed.case.model import Case
    from mpibed.results import Outcome, Run
    from mpibed.running.options import Sanitizer
    from mpibed.targets.base import Target

# To `git bisect run`, any other status from 1 to 127 would mean that the commit is bad.
_GIT_STATUS = {"fixed": 0, "reproduced": 1}
_GIT_SKIP = 125


@contextmanager
def _skipping_on_failure() -> Iterator[None]:
    """End with git's "cannot be tested" whatever fails. An interrupt passes, and aborts the bisection."""
    try:
        yield
    except click.exceptions.Exit:
        raise
    except Exception as error:
        try:
            if isinstance(error, click.ClickException):
                error.show()
            elif isinstance(error, MpibedError | OSError):
                notify(str(error))
            else:
                notify(f"a fault in mpibed itself:\n{traceback.format_exc()}")
        finally:
            sys.exit(_GIT_SKIP)


class _Bisect(click.Command):
    """With --check, a mistake in the options must end with 125 too. Git would read click's 2 as "bad"."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        checking = any(word.partition("=")[0] == "--check" for word in args)
        with _skipping_on_failure() if checking else nullcontext():
            return super().parse_args(ctx, args)


@click.command(cls=_Bisect)
@click.argument("path", metavar="CASE", type=click.Path(path_type=Path), shell_complete=complete_cases)
@_options.target_option("names", "Search only these, or this range.", multiple=True)
@_options.backend_option
@_options.env_option
@_options.matrix_option
@_options.repeat_option("Green runs before a release is fixed, unless the bug's rate asks for more.")
@_options.seed_option
@_options.sanitize_option
@click.option("--check", is_flag=True, help="Run one target. Exit with 0 fixed, 1 reproduced, 125 otherwise.")
def command(
    path: Path,
    names: tuple[str, ...],
    backend: str,
    env: dict[str, str],
    matrix: dict[str, list[str]],
    repeat: int | None,
    seed: int | None,
    sanitize: Sanitizer | None,
    check: bool,
) -> None:
    """Find the releases where a bug appears and disappears.

    If the bug turns out to be a race, each release is run as often as its rate asks for. With a matrix, a
    release has the bug if any combination shows it.

    Exit codes without --check: 0 found; 1 every release is fixed; 2 invalid case or usage; 3 not found, and
    some run was an error; 5 not found, and some release could not be judged.
    """
    with _skipping_on_failure() if check else nullcontext(), closing(Backends(backend)) as backends:
        from mpibed.authoring.races import BLIND_RUNS, Trials
        from mpibed.running.options import Options

        case = _load(path, matrix)
        least, blind = repeat or case.repeat, repeat or max(case.repeat, BLIND_RUNS)
        with Progress("runs") as progress:
            options = Options(seed=seed, sanitize=sanitize)
            trials = Trials(backends, env, options, _options.stepping(progress, seed))
            if check:
                sys.exit(_check(case, names, trials, blind, progress))
            bisection, family = _search(case, names, trials, progress)
            bisection.confirm(least=least, blind=blind)
        status = _conclude(bisection, family)
    sys.exit(status)


def _load(path: Path, matrix: dict[str, list[str]]) -> Case:
    from mpibed.case.loading import load_case
    from mpibed.case.matrix import with_matrix

    case = with_matrix(load_case(path), matrix)
    if case.symptom is None:
        raise UsageError(f"{path} has no `symptom`, so no release can reproduce it. Add one")
    return case


def _check(case: Case, names: tuple[str, ...], trials: Trials, runs: int, progress: Progress) -> int:
    """One build gives no rate, and git never looks again at a commit that was called good."""
    from mpibed.authoring.races import blind_sureness

    if len(names) != 1:
        raise UsageError("--check needs exactly one --target, such as openmpi:PREFIX")
    target = resolve_one(names[0])
    progress.expect(runs, target.name)
    status = 0
    for number in range(1, runs + 1):
        run = trials(case, target)
        if run.outcome != "fixed" and not (status and run.outcome == "unexpected"):
            progress.echo(_line(run, number))
            status = _GIT_STATUS.get(run.outcome, _GIT_SKIP)
        if run.outcome not in ("fixed", "unexpected"):  # after `unexpected`, a run may yet be red
            break
    if not status:
        progress.echo(one_line(f"{target.name}: fixed, in {plural(runs, 'run')}. {blind_sureness(runs)}."))
    return status


def _search(
    case: Case, names: tuple[str, ...], trials: Trials, progress: Progress
) -> tuple[Bisection, FamilyName]:
    """Run each release once."""
    from mpibed.authoring.bisection import Bisection
    from mpibed.running.expectations import needs_of

    needs = needs_of(case)
    family = _family(case, chosen := resolve_all(names))
    targets: dict[Version, Target] = {}
    for target in chosen or every_release(family):
        release = target.traits(needs).release
        if (other := targets.setdefault(release, target)) is not target:
            raise UsageError(f"{other.name} and {target.name} are both release {release}. Leave one out")

    def outcome(release: Version) -> Outcome:
        seen = bisection.outcomes.get(release, [])
        left = sum(bisection.owed().values()) + len(targets) - len(bisection.outcomes)
        progress.expect(left, targets[release].name)
        run = trials(case, targets[release])
        if run.outcome == "error" and run.backend is None:  # no back end works, so no release can run
            raise TestbedError(f"{run.target}: {run.reason}")
        if run.outcome not in seen:
            progress.echo(_line(run, len(seen) + 1))
        return run.outcome

    known = [each.traits(needs).release for each in every_release(family)]
    bisection = Bisection([*targets, *known], outcome)
    bisection.sweep(targets)
    return bisection, family


def _family(case: Case, targets: list[Target]) -> FamilyName:
    """Return the family to search: that of the targets, or else the first that the case is written for."""
    from mpibed.running.expectations import needs_of
    from mpibed.verdict import script_of
    from mpibed.verdict.dialect import foreign_usage, named_families

    families = [each.traits(needs_of(case)).family for each in targets]
    if len(set(families)) > 1:
        raise UsageError(
            "releases of Open MPI and of MPICH have no common order. Bisect one family at a time"
        )
    fitting = [family for family in TITLES if not foreign_usage(case, script_of(case), family)]
    return (families or named_families(case) or fitting or list(TITLES))[0]


def _line(run: Run, number: int) -> str:
    label = f"{run.target}, run {number}" if number > 1 else run.target
    outcome = run.outcome if run.outcome == "fixed" else with_values(run.outcome, run.matrix)
    seed = f", seed {run.seed}" if run.seed is not None and run.outcome != "fixed" else ""
    return one_line(f"{label}: {outcome}{seed}" + (f" ({run.reason})" if run.reason else ""))


def _how_sure(bisection: Bisection) -> str:
    from mpibed.authoring.bisection import CONFIRMING_RUNS
    from mpibed.authoring.races import blind_sureness

    rate, greens = bisection.rate, bisection.green_runs
    if not bisection.having("reproduced"):
        return f"Each release passed {plural(greens, 'run')}. {blind_sureness(greens)}."
    if bisection.racing:
        found, who = f"It is a race: once seen, it showed in {rate}.", "Each fixed release"
    else:
        found = f"It is steady: once seen, it showed in all {rate.runs} further runs."
        who, greens = "Each fixed release next to a change", max(greens, CONFIRMING_RUNS)
    if not bisection.having("fixed"):
        return found
    sure = sureness(rate.chance_to_miss(greens))
    return f"{found}\n{who} passed {greens} runs, which rules the bug out there with {sure} confidence."


def _conclude(bisection: Bisection, family: FamilyName) -> int:
    from mpibed.authoring.bisection import named

    ranges = [f'"{text}"' for text in bisection.affected()]
    if not ranges and bisection.unjudged:
        failure = TestbedError if bisection.having("error") else Skip
        raise failure(_why_open(bisection))
    click.echo(f"\n{_how_sure(bisection)}")
    for span in bisection.spans():
        click.echo(f"{_start(span, bisection)}\n{_end(span, bisection)}")
    for label, releases in (("Not judged", bisection.unjudged), ("Not tried", bisection.untried)):
        if releases:
            click.echo(f"{label}: {named(releases)}.")
    if not ranges:
        click.echo("No release that was tried has the bug.")
        return ExitCode.NOT_AS_PREDICTED
    value = ranges[0] if len(ranges) == 1 else f"[{', '.join(ranges)}]"
    click.echo(f"affected: {value}" if family == "openmpi" else f"affected: {{{family}: {value}}}")
    return ExitCode.OK


def _why_open(bisection: Bisection) -> str:
    from mpibed.authoring.bisection import named

    found = "no release was either reproduced or fixed"
    if bisection.having("fixed"):
        found = (
            f"the search is left open: {named(bisection.unjudged)} could not be judged, and may have the bug"
        )
    return f"{found}; `mpibed run CASE --target T` shows why"


def _start(span: Span, bisection: Bisection) -> str:
    judged = [release for release in bisection.having("fixed", "reproduced") if release < span.first]
    if not judged:
        return f"Already in {span.first}, the oldest release that could tell."
    if judged[-1] == span.before:
        return f"Appears in {span.first}; {span.before} does not have it."
    if judged[-1] in bisection.having("reproduced"):
        return f"Also in {span.first}."
    return f"Appears after {judged[-1]} and by {span.first}; {_left_open(judged[-1], span.first, bisection)}"


def _end(span: Span, bisection: Bisection) -> str:
    judged = [release for release in bisection.having("fixed", "reproduced") if release > span.last]
    if not judged:
        return f"Still in {span.last}, the newest release that could tell."
    if judged[0] == span.after:
        return f"Disappears in {span.after}; {span.last} still has it."
    if judged[0] in bisection.having("reproduced"):
        return f"Still in {span.last}; {_left_open(span.last, judged[0], bisection)}"
    return f"Disappears after {span.last} and by {judged[0]}; {_left_open(span.last, judged[0], bisection)}"


def _left_open(low: Version, high: Version, bisection: Bisection) -> str:
    from mpibed.authoring.bisection import named

    return f"left open: {named(release for release in bisection.releases if low < release < high)}."
