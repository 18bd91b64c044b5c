"""`mpibed hunt`: looks for bugs with generated programs, and writes each as a case."""

from __future__ import annotations

import math
import secrets
import sys
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mpibed.cli._options import backend_option, target_option, workers_option
from mpibed.cli._progress import Progress
from mpibed.support.errors import ExitCode, UsageError, offer
from mpibed.support.text import notify, one_line, plural
from mpibed.targets import DEFAULT

if TYPE_CHECKING:
    from mpibed.hunting.findings import Findings
    from mpibed.hunting.hunt import Hunt

_LISTED = 16  # a longer list of what was covered is only counted, unless -v is given
_LISTED_WIDTH = 30
_WIDTH = 110


@click.command()
@target_option("name", "The MPI to hunt in.", default=DEFAULT)
@click.option("--against", metavar="T2", help="Run each finding on this MPI too.")
@click.option(
    "--minutes", type=click.FloatRange(0, min_open=True), default=5.0, metavar="N", help="By default 5."
)
@click.option("--batches", type=click.IntRange(1), metavar="N", help="Stop sooner, after this many batches.")
@click.option("--seed", type=click.IntRange(0), metavar="S", help="The same seed gives the same trials.")
@click.option("--only", multiple=True, metavar="AREA", help="Keep to an area, such as one-sided. Repeatable.")
@workers_option
@click.option("--shard", default="1/1", metavar="I/N", help="Do only the Ith of N parts of the batches.")
@backend_option
@click.option(
    "--releases/--no-releases", default=True, help="Afterwards, find each finding's affected releases."
)
@click.option("-v", "verbose", is_flag=True, help="List everything that was covered.")
@click.option(
    "-o",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Each finding gets a new folder in this one.",
)
def command(
    name: str,
    against: str | None,
    minutes: float,
    batches: int | None,
    seed: int | None,
    only: tuple[str, ...],
    workers: int,
    shard: str,
    backend: str,
    releases: bool,
    verbose: bool,
    folder: Path,
) -> None:
    """Look for bugs with generated MPI programs, and write each as a case.

    Nothing is sent anywhere. Ctrl-C keeps what was found.

    Exit codes: 0 no finding; 1 findings; 2 usage; 3 testbed error; 5 no trial ran; 130 interrupted.
    """
    from mpibed.hunting.findings import Findings
    from mpibed.hunting.hunt import AREAS, Hunt, Plan
    from mpibed.running.planning import parse_shard
    from mpibed.support.output_files import prepare
    from mpibed.targets import resolve_one
    from mpibed.targets.base import Needs

    if wrong := [each for each in only if each not in AREAS]:
        raise UsageError(f"--only {wrong[0]}: there is no such area; {offer(wrong[0], AREAS)}")
    if not math.isfinite(minutes):
        raise UsageError("--minutes takes a number, such as 10")
    part = parse_shard(shard)
    if seed is None and part.step > 1:
        raise UsageError("--shard needs --seed, the same on every machine")
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    plan = Plan(resolve_one(name), backend, only or AREAS, seed, minutes * 60, batches, part, max(workers, 1))
    other = resolve_one(against) if against else None
    prepare(folder / "finding")
    notify(f"hunting in {plan.target.name} with --seed {seed}")

    def on_batch() -> None:
        progress.step()
        so_far = time.monotonic() - began
        progress.expect(
            int(progress.done * max(plan.seconds - so_far, 0) / so_far),
            f"{hunt.tally.trials:,} trials, {len(findings.written)} found",
        )

    began, interrupted = time.monotonic(), False
    with Progress("batches") as progress:
        findings = Findings(folder, other, progress.echo)
        hunt = Hunt(plan, findings, on_batch)
        try:
            hunt.run()
            if releases and findings.written and plan.target.traits(Needs()).kind == "real":
                notify("looking for the affected releases. Ctrl-C leaves `affected` at the hunted one")
                hunt.search_releases()
        except KeyboardInterrupt:
            interrupted = True
    click.echo("\n".join(_summary(hunt, findings, verbose)))
    if findings.written:
        sys.exit(ExitCode.NOT_AS_PREDICTED)
    sys.exit(
        ExitCode.INTERRUPTED if interrupted else ExitCode.OK if hunt.tally.trials else ExitCode.NOTHING_RAN
    )


def _summary(hunt: Hunt, findings: Findings, verbose: bool) -> Iterator[str]:
    tally = hunt.tally
    yield "\nCovered:"
    for heading, values in sorted(tally.covered.items()):
        is_short = len(values) <= _LISTED and max(map(len, values)) <= _LISTED_WIDTH
        in_order = sorted(values, key=lambda each: each.zfill(_LISTED_WIDTH) if each.isdigit() else each)
        listed = f": {', '.join(in_order)}" if verbose or is_short else ""
        yield textwrap.fill(
            f"{heading} ({len(values)}){listed}", _WIDTH, initial_indent="  ", subsequent_indent="    "
        )
    if tally.remarks:
        yield "\nNeither passed nor found:"
        yield from (
            f"  {one_line(text)}" + f" ({times} times)" * (times > 1)
            for text, times in sorted(tally.remarks.items())
        )
    for case, _, notes in findings.written:
        yield f"\n{one_line(str(case.path))}\n  {one_line(case.title)}"
        yield from (f"  {one_line(note)}" for note in notes[1:])
    rate = tally.trials / max(hunt.seconds, 1e-3)
    speed = f"{hunt.seconds:.0f} s, {rate:,.0f} a second"
    yield f"\n{plural(len(findings.written), 'finding')} in {tally.trials:,} trials ({speed})"
