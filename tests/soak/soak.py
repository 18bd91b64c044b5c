"""Runs the bundled cases on the runtime again and again under load, and shows every wrong verdict.

Nothing is retried. The exit status is 1 if any run was not as predicted, or if nothing ran.
"""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

import click

from mpibed.backends import NAMES
from mpibed.case.loading import load_cases
from mpibed.reports.terminal import details
from mpibed.running.planning import parse_keywords, plan
from mpibed.running.suite import Suite
from mpibed.support.paths import bundled

# It ends with its parent, even if that is killed.
SPIN = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): sum(range(100_000))"


@contextmanager
def busy_processes(count):
    argv = [sys.executable, "-IS", "-c", SPIN, str(os.getpid())]
    processes = [subprocess.Popen(argv, process_group=0) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def soak(planned, backend, rounds, workers):
    """Return how many runs had each status."""
    totals = Counter()

    def on_run(run):
        totals[run.status] += 1
        if run.troubled:
            click.echo(f"WRONG {run.case} on {run.target}, after {run.seconds:.1f} s\n{details(run)}\n")

    for number in range(1, rounds + 1):
        began = time.monotonic()
        Suite(planned, backend, None, on_run).run(workers)
        click.echo(
            f"{backend}, round {number}/{rounds} ({time.monotonic() - began:.0f} s). So far: "
            f"{totals['pass']} right, {totals['fail'] + totals['error']} wrong, {totals['skip']} skipped"
        )
    return totals


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--backend", type=click.Choice(["auto", *NAMES]), default="auto")
@click.option("--rounds", type=click.IntRange(0), default=50, help="On that back end.")
@click.option("--docker-rounds", type=click.IntRange(0), default=5, help="On Docker, afterwards.")
@click.option("--busy", type=click.IntRange(0), default=os.cpu_count(), help="Processes that only spin.")
@click.option("-n", "workers", type=click.IntRange(1), default=4, help="Runs at a time.")
@click.option("-k", "keywords", default="", help="Select by `case[target]`, as in `mpibed run`.")
def main(backend, rounds, docker_rounds, busy, workers, keywords):
    selected = parse_keywords(keywords)
    planned = [each for each in plan(load_cases([bundled("cases")]), []) if selected(each.label)]
    with busy_processes(busy):
        totals = soak(planned, backend, rounds, workers) + soak(planned, "docker", docker_rounds, workers)
    sys.exit(1 if totals["fail"] or totals["error"] or not totals["pass"] else 0)


if __name__ == "__main__":
    main()
