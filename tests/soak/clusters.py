"""Runs cases with faults and Slurm, several at a time, and shows every wrong verdict and every leftover.

The name of each case in `cluster_cases` starts with its right outcome. Nothing is retried. On each back end,
one more `mpibed run` is then killed with SIGKILL in mid-run. The exit status is 1 if anything was wrong,
skipped or left. It needs Linux, and leaves alone whatever else runs on the machine.
"""

import ctypes
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import click

from mpibed.backends.docker import engine, owner
from mpibed.reports.terminal import details
from mpibed.results import read_results

CASES = Path(__file__).with_name("cluster_cases")
ROUNDS = ("namespaces python 11", "docker python 6", "namespaces openmpi@5.0.10 2", "docker openmpi@5.0.10 1")
PR_SET_CHILD_SUBREAPER = 36
PATIENCE = 30  # seconds for which something may be on its way out
# These belong to the engine's containers, volumes and networks, which are found by their labels.
OF_THE_ENGINE = re.compile(r"mount .*/(docker|containers)/|interface (veth|br-)")


def start(backend, target, rounds, workers, scratch, *options, **streams):
    matrix = f"ROUND={','.join(map(str, range(rounds)))}"
    argv = [
        "run",
        CASES,
        "--backend",
        backend,
        "--target",
        target,
        "--matrix",
        matrix,
        "-n",
        workers,
        *options,
    ]
    environment = os.environ | {"TMPDIR": str(scratch)}
    return subprocess.Popen([sys.executable, "-m", "mpibed", *map(str, argv)], env=environment, **streams)


def wrong_verdicts(runs):
    for run in runs:
        # An error must be the one that was planted.
        if run.outcome != run.case.partition("-")[0] or (
            run.outcome == "error" and "step 3" not in run.reason
        ):
            yield f"WRONG {run.case} on {run.target}, after {run.seconds:.1f} s\n{details(run)}\n"


def of_the_host():
    mounts = [line.split()[4] for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    found = [
        *(f"mount {path}" for path in mounts),
        *(f"interface {name}" for _, name in socket.if_nameindex()),
    ]
    return {each for each in found if not OF_THE_ENGINE.match(each)}


def orphans():
    """This process is a subreaper, so whatever outlives an `mpibed run` becomes its child."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, fields = stat.read_text(errors="replace").rpartition(")")
            if int(fields.split()[1]) == os.getpid():
                yield f"process {name})"


def in_docker(pid):
    with closing(engine.connect()) as client:
        api, mine = client.api, {"label": f"{owner.USER_LABEL}={owner.user()}"}
        found = {
            "container": api.containers(all=True, filters=mine),
            "network": api.networks(filters=mine),
            "volume": api.volumes(filters=mine)["Volumes"] or (),
        }
    return [
        f"{kind} {each.get('Name') or each['Id']}"
        for kind, listed in found.items()
        for each in listed
        if each["Labels"].get(owner.PROCESS_LABEL, "").partition("@")[0] == str(pid)
    ]


def leftovers(process, backend, before, scratch, *, killed=False):
    deadline = time.monotonic() + PATIENCE
    while True:
        if killed and backend == "docker":  # as the next run does, for the network and the volume
            with closing(engine.connect()) as client:
                if not any(each.startswith("container") for each in in_docker(process.pid)):
                    owner.sweep(client)
        left = [*orphans(), *(of_the_host() - before), *(f"file {path}" for path in scratch.iterdir())]
        left += in_docker(process.pid) if backend == "docker" else []
        if not left or time.monotonic() > deadline:
            return [f"LEFT {each}" for each in left]
        time.sleep(0.5)


def soak(backend, target, rounds, workers, top, before):
    """Return the outcomes, and what was wrong."""
    scratch, results = Path(tempfile.mkdtemp(dir=top)), top / "results.json"
    results.unlink(missing_ok=True)
    process = start(backend, target, rounds, workers, scratch, "--json", results, stdout=subprocess.DEVNULL)
    process.wait()
    runs = read_results(results).runs
    problems = [*wrong_verdicts(runs), *leftovers(process, backend, before, scratch)]
    if missing := rounds * len(list(CASES.glob("*.yaml"))) - len(runs):
        problems.append(f"MISSING {missing} runs")
    return Counter(run.outcome for run in runs), problems


def kill_in_mid_run(backend, workers, top, before):
    scratch = Path(tempfile.mkdtemp(dir=top))
    options = ["-k", "partition-hangs", "--timeout", 600, "-v"]
    with start(backend, "python", workers, workers, scratch, *options, stdout=subprocess.PIPE) as process:
        hanging = (line for line in process.stdout if b"step 1 " in line)
        reached = all(next(hanging, None) for _ in range(workers))
        process.kill()
    problems = leftovers(process, backend, before, scratch, killed=True)
    return problems if reached else [*problems, "MISSING the jobs that were to be running at the kill"]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option(
    "--rounds",
    "plan",
    type=(str, str, click.IntRange(1)),
    multiple=True,
    default=[each.split() for each in ROUNDS],
    metavar="BACKEND TARGET N",
    help="Repeatable. A round is one run of each case.",
)
@click.option("-n", "workers", type=click.IntRange(1), default=4, help="Runs at a time.")
def main(plan, workers):
    if sys.platform != "linux" or ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise click.ClickException("finding the processes that are left needs Linux's subreapers")
    before, failed = of_the_host(), False

    def tell(what, problems):
        nonlocal failed
        failed |= bool(problems)
        click.echo("\n".join([*problems, f"{what}: {len(problems)} wrong or left"]))

    with tempfile.TemporaryDirectory() as top:
        for backend, target, rounds in plan:
            began = time.monotonic()
            outcomes, problems = soak(backend, target, rounds, workers, Path(top), before)
            counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
            seconds = time.monotonic() - began
            tell(f"{backend}, {target}, {outcomes.total()} runs in {seconds:.0f} s ({counts})", problems)
        for backend in dict.fromkeys(backend for backend, _, _ in plan):
            tell(f"{backend}, killed in mid-run", kill_in_mid_run(backend, workers, Path(top), before))
    sys.exit(failed)


if __name__ == "__main__":
    main()
