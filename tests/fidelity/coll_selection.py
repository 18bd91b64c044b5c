"""Compares coll selection on the runtime with real releases, over generated jobs.

    python tests/fidelity/coll_selection.py [--seed N] [--count N] [--keep DIRECTORY] [RELEASE...]

A job has a random layout, component list and priorities. Its program makes communicators in random ways,
with random preferences, and calls collectives that make HAN build its own. Each rank's `comms` fact and the
hints that Get_info returns must be the same on both. The exit status is 1 if any job differs.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests import tables

PROGRAM = """\
import json, sys
from array import array
from mpi4py import MPI

world = comm = MPI.COMM_WORLD
for number, (action, preference) in enumerate(json.load(open("steps.json"))):
    info = MPI.Info.Create({"colour": "green", "ompi_comm_coll_preference": preference} if preference else {})
    one, many = array("i", [1]), array("i", [1] * comm.size)
    if action == "dup":
        comm = comm.Dup(info)
    elif action == "idup":
        comm, request = comm.Idup()
        request.Wait()
    elif action == "split":
        comm = world.Split(world.rank % 2, -world.rank)
    elif action == "shared":
        comm = world.Split_type(MPI.COMM_TYPE_SHARED, 0, info)
    elif action == "shared reversed":
        comm = world.Split_type(MPI.COMM_TYPE_SHARED, -world.rank, info)
    elif action == "create":
        comm = world.Create(world.group)
    elif action == "create_group":
        comm = world.Create_group(world.group)
    elif action == "cart":
        comm = world.Create_cart([world.size]).Sub([True])
    elif action == "intercomm":
        half = world.Split(world.rank % 2)
        comm = half.Create_intercomm(0, world, 1 - world.rank % 2).Merge(world.rank % 2)
    elif action == "Barrier":
        comm.Barrier()
    elif action == "Bcast":
        comm.Bcast(one)
    elif action in ("Allreduce", "Reduce", "Scatter"):
        getattr(comm, action)(many if action == "Scatter" else one[:], one)
    else:
        getattr(comm, action)(one, many)
    if world.rank == 0:
        print(number, action, sorted(comm.Get_info().items()))
"""
CREATIONS = ["dup", "dup", "dup", "shared", "shared", "shared reversed", "idup", "split", "create"]
CREATIONS += ["create_group", "cart", "intercomm"]
COLLECTIVES = ["Allgather", "Allreduce", "Barrier", "Bcast", "Gather", "Reduce", "Scatter"]
LAYOUTS = ["n1:2", "n1:3", "n1:2,n2:2", "n1:2,n2:2", "n1:1,n2:1", "n1:2,n2:1", "n1:2,n2:2 --map-by node"]
OPTIONAL = ["tuned", "han", "sm", "adapt", "self", "inter"]
PRIORITIES = [-1, 0, 5, 10, 20, 30, 35, 60, 100, 150]


def preference(draw):
    preferred = draw.sample([*OPTIONAL[:4], "basic", "libnbc", "unknown"], draw.randrange(3))
    excluded = draw.sample(OPTIONAL[:4], draw.randrange(3))
    marks = ["^", draw.choice(["", "^"])]
    return ",".join(preferred + [mark + name for mark, name in zip(marks, excluded, strict=False)])


def variables(draw):
    values = {
        f"coll_{name}_priority": draw.choice(PRIORITIES) for name in draw.sample(OPTIONAL, draw.randrange(4))
    }
    if draw.random() < 0.3:
        values[draw.choice(["coll_basic_priority", "coll_libnbc_priority"])] = draw.choice(PRIORITIES[1:])
    if draw.random() < 0.4:
        some = draw.sample(OPTIONAL, draw.randrange(1, 4))
        values["coll"] = draw.choice(["^", "basic,libnbc,"]) + ",".join(some)
    if draw.random() < 0.3:
        collective = draw.choice(["allreduce", "bcast", "gather", "reduce", "scatter"])
        values[f"coll_han_use_simple_{collective}"] = 1
    return values


def generate(draw):
    steps = [
        (draw.choice(CREATIONS), preference(draw)) if draw.random() < 0.6 else (draw.choice(COLLECTIVES), "")
        for _ in range(draw.randrange(2, 6))
    ]
    options = " ".join(f"--mca {name} {value}" for name, value in variables(draw).items())
    return {
        "title": "generated",
        "cluster": {"nodes": 2},
        "files": {"prog.py": PROGRAM, "steps.json": json.dumps(steps)},
        "run": f"mpirun --host {draw.choice(LAYOUTS)} --bind-to none --mca pml ob1 {options} python prog.py",
        "expect": {"exit": 0},
    }


def observed(run):
    """Flatten what a run showed into one value per line of a report."""
    values = {"succeeded": run["exit"] == 0}
    values |= {f"line {number}": line for number, line in enumerate(run["stdout"].splitlines(), 1)}
    for facts in run["ranks"]:
        for label, comm in facts.get("comms", {}).items():
            place = f"rank {facts['rank']}, comm {label}"
            values |= {f"{place}, {key}": comm[key] for key in ("enabled", "failed")}
            values |= {f"{place}, {slot}": provider for slot, provider in comm.get("coll", {}).items()}
    return values


def first_difference(ours, theirs):
    ours, theirs = observed(ours), observed(theirs)
    for key in ours | theirs:
        if ours.get(key) != theirs.get(key):
            return f"{key}: runtime {ours.get(key)!r}, real {theirs.get(key)!r}"
    return None


def compare(folder, release):
    """Run the folder's jobs on both targets, print each difference, and give their number."""
    targets = [f"python@{release}", f"openmpi@{release}"]
    report = folder / f"{release}.json"
    command = ["run", folder, "--json", report, *(f"--target={target}" for target in targets)]
    subprocess.run(
        [Path(sys.executable).with_name("mpibed"), *command], stdout=subprocess.DEVNULL, check=False
    )
    runs = {(run["case"], run["target"]): run for run in json.loads(report.read_text())["runs"]}
    cases = sorted({case for case, _ in runs})
    differing = 0
    for case in cases:
        pair = [runs[case, target] for target in targets]
        not_run = next((run["reason"] for run in pair if run["outcome"] in ("skipped", "error")), None)
        if difference := not_run or first_difference(*pair):
            differing += 1
            print(f"{release} {case}: {difference}")
    return differing


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("releases", nargs="*", default=["4.1.6", "5.0.10"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--keep", type=Path, help="a new directory in which to leave the generated cases")
    arguments = parser.parse_args()
    draw = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary, "cases")
        folder.mkdir()
        for number in range(arguments.count):
            (folder / f"job-{number:03}.yaml").write_text(yaml.safe_dump(generate(draw)))
        differing = {release: compare(folder, release) for release in arguments.releases}
    rows = [
        (release, arguments.seed, arguments.count, arguments.count - n) for release, n in differing.items()
    ]
    tables.save("coll-selection", ["Release", "Seed", "Jobs", "Agree"], rows)
    return int(any(differing.values()))


if __name__ == "__main__":
    sys.exit(main())
