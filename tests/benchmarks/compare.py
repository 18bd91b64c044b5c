"""Compares the runtime with real Open MPI, then measures its scale and the harness's cost per case.

Run it on an idle machine: python -m tests.benchmarks.compare [--rounds N] [PART...]
It prints Markdown tables, and exits with 1 if a figure misses its goal. `speed` installs two real releases.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import tables

HERE = Path(__file__).parent
MPIBED = [sys.executable, "-m", "mpibed"]
RELEASES = ("openmpi@4.1.6", "openmpi@5.0.10")

# For each figure of measure.py: its title, and the most that ours may be over the better release's.
SPEED_GOALS = {
    "job_4ranks_s": ("whole job, 4 ranks (s)", 0.35),
    "job_16ranks_s": ("whole job, 16 ranks (s)", 0.15),
    "job_64ranks_s": ("whole job, 64 ranks (s)", 0.08),
    "pss_64ranks_MiB": ("memory (PSS), 64 ranks (MiB)", 0.25),
    "blocked_cpu_s": ("CPU of a rank blocked for 2 s (s)", 0.02),
    "sm_4MiB_us": ("4 MiB message, shared memory (us)", 1.25),
    "tcp_4MiB_us": ("4 MiB message, TCP (us)", 1.5),
    "sm_8B_us": ("8-byte message, shared memory (us)", 5),
    "tcp_8B_us": ("8-byte message, TCP (us)", 2.5),
    "allreduce_8B_8ranks_us": ("allreduce on 8 ranks, 8 bytes (us)", 4),
    "allreduce_1MiB_8ranks_us": ("allreduce on 8 ranks, 1 MiB (us)", 1.5),
}
RANKS_PER_NODE = 16
# On a virtual machine, a message's time varies threefold from one minute to the next, for any MPI.
MESSAGE_REPEATS = 5


def timed(command, directory):
    """Run a command, and give its seconds and its output."""
    start = time.perf_counter()
    done = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start, done.stdout


def report(name, headings, rows):
    """Save rows that end with a figure and its goal, and say whether all goals are met."""
    met = [goal is None or figure <= goal for *_, figure, goal in rows]
    marked = [(*row, "" if good else "missed") for row, good in zip(rows, met, strict=True)]
    tables.save(name, [*headings, "Goal, at most", ""], marked)
    return all(met)


def measure(target, name):
    command = ["env", "OMPI_MCA_pml=ob1", "python", "measure.py", name]
    _, output = timed([*MPIBED, "exec", "--target", target, "--", *command], HERE)
    return json.loads(output.splitlines()[-1])[name]


def speed(rounds):
    """For each figure, alternate between the targets and keep the least."""
    rows = []
    for name, (title, goal) in SPEED_GOALS.items():
        print(f"measuring {title}", file=sys.stderr)
        repeats = rounds * (MESSAGE_REPEATS if name.endswith("_us") else 1)
        samples = [[measure(target, name) for target in ("python", *RELEASES)] for _ in range(repeats)]
        ours, *theirs = (min(column) for column in zip(*samples, strict=True))
        spread = max(sample[0] for sample in samples) / ours
        rows.append((title, ours, spread, *theirs, ours / min(theirs), goal))
    return report("speed", ["Figure", "Runtime", "Spread", *RELEASES, "Ratio"], rows)


def compiled(rounds):
    command = [*MPIBED, "exec", "--", "python", "compiled.py", "4", "16", "64"]
    samples = [json.loads(timed(command, HERE)[1].splitlines()[-1]) for _ in range(rounds)]
    rows = []
    for ranks in samples[0]:
        in_c, in_python = (min(column) for column in zip(*(each[ranks] for each in samples), strict=True))
        rows.append((f"whole job, {ranks} ranks (s)", in_c, in_python, in_c / in_python, 1.2))
    return report("compiled", ["Figure", "In C", "In Python", "Ratio"], rows)


def big_job(nodes, folder):
    """Give the seconds and the GiB of one job, under the usual limit on open files."""
    cluster = folder / "cluster.yaml"
    cluster.write_text(f'cluster: {{nodes: {nodes}, topology: "package:2 numa:1 core:8 pu:1"}}\n')
    hosts = ",".join(f"n{number + 1}:{RANKS_PER_NODE}" for number in range(nodes))
    script = f"ulimit -n 1024 && mpirun --host {hosts} python big_job.py"
    seconds, output = timed(
        [*MPIBED, "exec", "--backend", "local", "--cluster", cluster, "--", "sh", "-c", script], HERE
    )
    return seconds, float(output) / (1 << 30)


def scale(rounds):
    with tempfile.TemporaryDirectory() as folder:
        samples = [(big_job(8, Path(folder)), big_job(64, Path(folder))) for _ in range(rounds)]
    (small, _), (large, memory) = (min(column) for column in zip(*samples, strict=True))
    rows = [
        ("128 ranks on 8 nodes (s)", small, None),
        ("1,024 ranks on 64 nodes (s)", large, 15),
        ("their memory (GiB)", memory, 3),
        ("1,024 ranks over 128", large / small, 12),
    ]
    return report("scale", ["Figure", "Runtime"], rows)


def trivial_runs(count, rounds):
    """Time so many trivial cases, and so many pytest tests that start a shell."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cases").mkdir()
        for number in range(count):
            (folder / "cases" / f"c{number}.yaml").write_text('title: x\nrun: "true"\nexpect: {exit: 0}\n')
        test = "def test_{}():\n    subprocess.run(['bash', '-c', 'true'], check=True)\n"
        (folder / "test_bare.py").write_text("import subprocess\n" + "".join(map(test.format, range(count))))
        commands = (
            [*MPIBED, "run", "--backend", "local"],
            [sys.executable, "-m", "pytest", "-q", "test_bare.py"],
        )
        samples = [[timed(command, folder)[0] for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*samples, strict=True)]


def harness(rounds):
    (few_cases, few_tests), (many_cases, many_tests) = trivial_runs(100, rounds), trivial_runs(1000, rounds)
    # The difference leaves out what each tool takes to start.
    case, test = (many_cases - few_cases) / 900, (many_tests - few_tests) / 900
    rows = [
        ("a trivial case on `local` (ms)", case * 1000, None),
        ("a pytest test that starts `bash -c true` (ms)", test * 1000, None),
        ("case over test", case / test, 10),
        ("1,000 cases over 100", many_cases / few_cases, 11),
    ]
    return report("harness", ["Figure", "Harness"], rows)


def main():
    parts = {part.__name__: part for part in (speed, compiled, scale, harness)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--rounds", type=int, default=2, help="each figure is the least of this many")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= set(parts) or arguments.rounds < 1:
        parser.error(f"the parts are {', '.join(parts)}, and there is at least one round")
    machine = f"{os.cpu_count()} {platform.machine()} cores"
    print(f"{platform.system()} on {machine}, Python {platform.python_version()}")
    met = [parts[name](arguments.rounds) for name in arguments.parts or parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
