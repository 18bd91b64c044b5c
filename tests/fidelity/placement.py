"""Compare the runtime's placement with that of real releases, on generated clusters and command lines.

    python -m tests.fidelity.placement [--seed N] [--count N] [--keep DIRECTORY] [RELEASE...]

A job agrees when both refuse it with the same exit status, or when every rank has the same host, local rank,
CPUs and --report-bindings line. A real mpirun that hangs or crashes counts against agreement.
The exit status is 1 if fewer than 95% agree on any release.
"""

import argparse
import contextlib
import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import format_cpu_list, load, parse_cpu_list
from tests import tables
from tests.fidelity import layouts
from tests.runtime.launch.rmaps.placing import place

REQUIRED = 0.95

# Ranks write to files and linger, because mpirun 5.0 can lose output, or hang, when they end at once.
RANK_SCRIPT = """\
echo "$OMPI_COMM_WORLD_RANK $(hostname) $OMPI_COMM_WORLD_LOCAL_RANK $(taskset -cp $$ | sed 's/.*: //')" \\
    > "rank-$OMPI_COMM_WORLD_RANK.out"
sleep 0.2
"""


def observe_real(release, topologies, jobs):
    """Run one cluster's jobs on a real release, and return what each did."""
    with tempfile.TemporaryDirectory() as name:
        root, script = Path(name), []
        nodes = {host: {"topology": text} for host, text in topologies.items()}
        (root / "cluster.yaml").write_text(json.dumps({"cluster": {"nodes": nodes}}))
        for number, job in enumerate(jobs):
            write_files(root / str(number), {**job.files, "rank.sh": RANK_SCRIPT})
            script.append(
                f"(cd {number}; timeout -k 2 20 env {command(job)} >log 2>&1 </dev/null; echo $? >status)"
            )
        mpibed = [Path(sys.executable).with_name("mpibed"), "exec", "--cluster", "cluster.yaml"]
        mpibed += ["--target", f"openmpi@{release}", "--", "bash", "-c", "\n".join(script)]
        subprocess.run(mpibed, cwd=root, check=True, stdin=subprocess.DEVNULL)
        return [read_job(root / str(number)) for number in range(len(jobs))]


def write_files(directory, files):
    directory.mkdir(exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text)


def command(job):
    return shlex.join(
        [*(f"{name}={value}" for name, value in job.environment.items()), "mpirun", *job.arguments]
    )


def read_job(directory):
    log = (directory / "log").read_text(errors="replace")
    if status := int((directory / "status").read_text()):
        return {"exit": status, "log": log}
    ranks = [path.read_text().split() for path in directory.glob("rank-*.out")]
    ranks = [(int(rank), host, int(local), parse_cpu_list(cpus)) for rank, host, local, cpus in ranks]
    return {"exit": 0, "ranks": describe(ranks, log), "log": log}


def describe(ranks, log):
    reports = dict(re.findall(r"[Rr]ank (\d+) ((?:bound to|is not bound|not bound).*)", log))
    return [
        [f"{rank}@{host}.{local}={format_cpu_list(cpus)}", reports.get(str(rank))]
        for rank, host, local, cpus in sorted(ranks)
    ]


def observe_runtime(series, topologies, job):
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        write_files(Path(name), job.files)
        try:
            placed = place(series, job.arguments, topologies, job.environment)
        except HelpError as refusal:
            return {"exit": refusal.status, "log": refusal.text}
    ranks = [
        (each.rank, each.host, each.local_rank, each.cpus or load(topologies[each.host]).cpus)
        for each in placed.placements
    ]
    return {"exit": 0, "ranks": describe(ranks, "\n".join(line for _, line in placed.binding_reports))}


def kept(directory, release, topologies, jobs):
    """Observe a real release, or reuse the answers from an earlier run with the same inputs."""
    if directory is None:
        return observe_real(release, topologies, jobs)
    path = (
        directory
        / f"{hashlib.sha256(json.dumps([release, topologies, jobs]).encode()).hexdigest()[:16]}.json"
    )
    if not path.exists():
        write_files(directory, {path.name: json.dumps(observe_real(release, topologies, jobs))})
    return json.loads(path.read_text())


def summary(observed, with_reports):
    if observed["exit"]:
        return f"exit {observed['exit']}: {' '.join(observed['log'].replace('--', '').split())[:300]}"
    return " ".join(f"{rank} ({report})" if with_reports else rank for rank, report in observed["ranks"])


def compare(release, seed, count, directory):
    """Print each difference, and return how many jobs agree, and how many of those are refusals."""
    agreed = placed = 0
    for topologies, jobs in layouts.batches(seed, release[:3], count):
        for job, real in zip(jobs, kept(directory, release, topologies, jobs), strict=True):
            ours = observe_runtime(release[:3], topologies, job)
            if (real["exit"], real.get("ranks")) == (ours["exit"], ours.get("ranks")):
                agreed, placed = agreed + 1, placed + (real["exit"] == 0)
                continue
            only_reports = summary(real, False) == summary(ours, False)
            print(f"{release}: {command(job)}\n  nodes:   {topologies}\n  files:   {job.files}")
            print(
                f"  real:    {summary(real, only_reports)}\n  runtime: {summary(ours, only_reports)}",
                flush=True,
            )
    return agreed, agreed - placed


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("releases", nargs="*", default=["4.1.6", "5.0.10"])
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--count", type=int, default=200, help="jobs for each release")
    parser.add_argument("--keep", type=Path, help="keep the real releases' answers here, and reuse them")
    given = parser.parse_args()
    counts = {release: compare(release, given.seed, given.count, given.keep) for release in given.releases}
    rows = [(release, given.seed, given.count, *each) for release, each in counts.items()]
    tables.save("placement", ["Release", "Seed", "Jobs", "Agree", "Of those, refusals"], rows)
    return int(any(agreed < REQUIRED * given.count for agreed, _ in counts.values()))


if __name__ == "__main__":
    sys.exit(main())
