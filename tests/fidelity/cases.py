"""Runs each case on `python@V` and `openmpi@V`, and compares outcomes and facts.

    python -m tests.fidelity.cases [--releases RANGE] [CASE_OR_FOLDER...]

A difference is a fault in the runtime, unless a rule in `explain` gives its cause. The manual's page on
fidelity lists those causes. The exit status is 1 if a difference has none, or if a run was an error.
"""

import sys
from collections import Counter
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import click

from mpibed.backends import Backends
from mpibed.case.loading import load_cases
from mpibed.cli._options import backend_option
from mpibed.running.cases import run_case
from mpibed.support.paths import bundled
from mpibed.targets import resolve, resolve_one
from mpibed_runtime.public import SERIES
from tests import tables

ABSENT = "(absent)"


class Difference(NamedTuple):
    path: tuple  # ("outcome",), or a rank and then the keys of a fact
    python: Any
    real: Any


def differences(python, real):
    """Return where two runs of a case differ, leaving out what the real one cannot show."""
    sides = [
        {"outcome": run.outcome, **{facts["rank"]: facts for facts in run.ranks}} for run in (python, real)
    ]
    hidden = [pattern.split(".") for pattern in real.unseen]
    return [each for each in _walk((), *sides) if not any(_under(each.path[1:], keys) for keys in hidden)]


def _walk(path, ours, theirs):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in {**ours, **theirs}:
            yield from _walk((*path, key), ours.get(key, ABSENT), theirs.get(key, ABSENT))
    elif ours != theirs:
        yield Difference(path, ours, theirs)


def _under(path, pattern):
    return len(path) >= len(pattern) and all(
        key in ("*", part) for key, part in zip(pattern, path, strict=False)
    )


def explain(difference, real):
    """Return the cause of a difference that is not the runtime's fault, or None."""
    fact = difference.path[1:]
    one_sided = ABSENT in (difference.python, difference.real)
    if fact[:1] == ("btl",) and one_sided and ["tcp"] in (difference.python, difference.real):
        return "peers never contacted"
    if fact == ("smsc",) and real.target == "openmpi@5.0.0" and difference.real is None:
        return "5.0.0 without CMA"
    if fact == ("cpus",) and (real.case, real.target) == ("rankfile-relative-mpmd", "openmpi@5.0.6"):
        return "rankfile binding in 5.0.6"
    if fact[:1] == ("comms",) and fact[2:] in (("enabled",), ("failed",)):
        ours, theirs = (_ties_sorted(side, real, fact[1]) for side in (difference.python, difference.real))
        if ours == theirs:
            return "order of equal priorities"
    if difference.path != ("outcome",) and (real.hang or real.signals) and (one_sided or not difference.real):
        return "job cut short"
    return None


def _ties_sorted(components, run, comm):
    bids = (
        bid for each in run.decisions if (each.framework, each.subject) == ("coll", comm) for bid in each.bids
    )
    priority = {bid.component: bid.priority for bid in bids}
    return [sorted(tied) for _, tied in groupby(components, key=lambda name: priority.get(name, name))]


def compare(case, real_target, backends, tally):
    python = run_case(case, resolve_one(f"python@{real_target.version}"), backends)
    real = python if python.outcome == "skipped" else run_case(case, real_target, backends)
    if real.outcome == "skipped":
        return
    faults = [f"{run.target}: {run.reason}" for run in (python, real) if run.outcome == "error"]
    causes = set()
    for each in [] if faults else differences(python, real):
        if cause := explain(each, real):
            causes.add(cause)
        else:
            faults.append(f"{'.'.join(map(str, each.path))}: python {each.python}, real {each.real}")
    verdict = "DIFFERENT" if faults else "explained" if causes else "identical"
    tally.update([verdict, *causes])
    click.echo(f"{case.name} on {real_target.version}: {verdict} {', '.join(sorted(causes))}".rstrip())
    for fault in faults[:8]:
        click.echo(f"    {fault[:300]}")


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--releases", multiple=True, default=[">=4.1"], help="A release or a range. Repeatable.")
@backend_option
def main(paths, releases, backend):
    targets = [target for wanted in releases for target in resolve(f"openmpi@{wanted}")]
    modelled = [target for target in targets if f"{target.version.major}.{target.version.minor}" in SERIES]
    tally = Counter()
    with closing(Backends(backend)) as backends:
        for case in load_cases(paths or [bundled("cases")]):
            for target in modelled:
                compare(case, target, backends, tally)
    compared = ", ".join(str(target.version) for target in modelled)
    tables.save("fidelity", [f"Pairs of runs on {compared}", "Number"], tally.most_common())
    sys.exit(1 if tally["DIFFERENT"] or not tally else 0)


if __name__ == "__main__":
    main()
