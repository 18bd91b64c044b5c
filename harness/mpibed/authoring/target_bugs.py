"""The last lines of `mpibed run --target T`, which name the known bugs that T has."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from mpibed.authoring.known_bugs import bugs_of, known_bugs
from mpibed.results import Run
from mpibed.support.text import one_line, plural
from mpibed.targets.base import Needs, Target


def bugs_of_targets(targets: Sequence[Target], runs: Iterable[Run]) -> str:
    """Name the bugs that the runs showed, and count those that only a target's release speaks for."""
    judged = [run for run in runs if run.outcome in ("reproduced", "fixed", "unexpected")]
    lines: list[str] = []
    for target in targets:
        # A target with no verdict may hold no MPI at all, and then has no release to ask for.
        if own := [run for run in judged if run.target == target.name]:
            lines += _lines(target, own, with_titles=len(targets) == 1)
    return "\n".join(lines)


def _lines(target: Target, runs: Sequence[Run], *, with_titles: bool) -> Iterator[str]:
    traits = target.traits(Needs())
    if not traits.counts_as_release:
        return
    name = one_line(target.name)
    tried = {(run.case, run.issue) for run in runs}
    red = {(run.case, run.issue) for run in runs if run.outcome == "reproduced"}
    shown = [case for case in known_bugs() if (case.name, case.issue) in red]
    if shown and with_titles:
        yield f"{name} has {plural(len(shown), 'known bug')}:"
        yield from (f"  {case.name}: {one_line(case.title)}  {case.issue or ''}".rstrip() for case in shown)
    elif shown:
        yield f"{name} has {plural(len(shown), 'known bug')}: {', '.join(case.name for case in shown)}"
    untried = [case for case in bugs_of(traits) if (case.name, case.issue) not in tried]
    if untried and with_titles:
        yield (
            f"By its release, {name} has {plural(len(untried), 'known bug')} that this did not try: "
            f"mpibed search --target {one_line(shlex.quote(target.name))}"
        )
