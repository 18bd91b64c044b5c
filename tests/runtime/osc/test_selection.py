import json
import shlex
from pathlib import Path

import pytest

RECORDS = json.loads((Path(__file__).parents[1] / "oracle/selection.json").read_text())["records"]
WINDOW = """
import sys
import mpi4py
mpi4py.rc.threads = "threads" in sys.argv
from mpi4py import MPI
world = MPI.COMM_WORLD
make = {
    "create": lambda: MPI.Win.Create(bytearray(8), comm=world),
    "allocate": lambda: MPI.Win.Allocate(8, comm=world),
    "shared": lambda: MPI.Win.Allocate_shared(8, comm=world),
    "dynamic": lambda: MPI.Win.Create_dynamic(comm=world),
}
try:
    make[sys.argv[1]]().Free()
    result = "ok"
except MPI.Exception as error:
    result = "error " + error.Get_error_string().split(":")[0]
if world.rank == 0:
    print(result)
"""
OMNIPATH = {"nodes": 2, "nics": {"eth0": {}, "hfi1_0": {"kind": "omnipath"}}}
INFINIBAND = {"nodes": 2, "nics": {"eth0": {}, "ib0": {"kind": "infiniband"}}}
ORIGINAL, FIRST_ATTEMPT = "+osc-ucx-ignores-devices", "+osc-ucx-fixed-19"


def bids_and_winner(run):
    decision = next(each for each in run.decisions if each.framework == "osc")
    return {bid.component: bid.priority for bid in decision.bids}, decision.chosen


@pytest.mark.parametrize(
    "record",
    [record for record in RECORDS if record["framework"] == "osc"],
    ids=lambda record: f"{record['version']} {record['inputs']}",
)
def test_recorded_selection(mpi, record):
    inputs, observed = record["inputs"], record["observed"]
    options = shlex.join(word for pair in inputs["mca"].items() for word in ("--mca", *pair))
    script = f"mpirun --host {inputs['hosts']} {options} python w.py {inputs['window']}"
    run = mpi(script, {"w.py": WINDOW}, {"nodes": 2}, f"python@{record['version'][:3]}", check=False)
    assert run.exit == observed["exit"]
    assert run.ranks[0]["windows"] == [observed["osc"]] * bool(observed["osc"])
    assert run.stdout.strip() == (observed["window"] or "").split(":")[0]


@pytest.mark.parametrize(
    ("defect", "priority", "bid", "winner"),
    [
        (ORIGINAL, None, 60, "ucx"),
        (ORIGINAL, 11, 11, "ucx"),
        (ORIGINAL, 10, 10, "pt2pt"),
        (FIRST_ATTEMPT, None, 19, "ucx"),
        (FIRST_ATTEMPT, 0, 19, "ucx"),
        ("", None, 9, "pt2pt"),
        ("", 11, 11, "ucx"),
        ("", 60, 60, "ucx"),
    ],
)
def test_ten_is_the_threshold_on_omnipath(mpi, defect, priority, bid, winner):
    option = "" if priority is None else f"--mca osc_ucx_priority {priority}"
    run = mpi(
        f"mpirun --host n1,n2 {option} python w.py create", {"w.py": WINDOW}, OMNIPATH, f"python@4.1{defect}"
    )
    assert bids_and_winner(run) == ({"sm": None, "pt2pt": 10, "rdma": 5, "ucx": bid}, [winner])


@pytest.mark.parametrize(
    ("target", "cluster", "command", "bid", "winner"),
    [
        ("4.1", INFINIBAND, "--host n1,n2 python w.py create", 60, "ucx"),
        (f"4.1{FIRST_ATTEMPT}", INFINIBAND, "--host n1,n2 python w.py create", 60, "ucx"),
        (f"4.1{ORIGINAL}", {"nodes": 2}, "--host n1,n2 python w.py create", 60, "ucx"),
        ("4.1", {"nodes": 2}, "--host n1,n2 --mca osc_ucx_priority 99 python w.py create", None, "pt2pt"),
        ("4.1", OMNIPATH, "--host n1,n2 --mca osc ucx python w.py create", 9, "ucx"),
        (f"4.1{ORIGINAL}", OMNIPATH, "-n 2 python w.py allocate", 60, "sm"),
        (f"5.0{FIRST_ATTEMPT}", OMNIPATH, "--host n1,n2 python w.py create", 19, "rdma"),
    ],
)
def test_the_bid_follows_the_hardware(mpi, target, cluster, command, bid, winner):
    bids, chosen = bids_and_winner(mpi(f"mpirun {command}", {"w.py": WINDOW}, cluster, f"python@{target}"))
    assert (bids["ucx"], chosen) == (bid, [winner])


def test_a_winner_that_cannot_build_the_window_gets_no_second_try(mpi):
    run = mpi("mpirun --host n1,n2 python w.py create threads", {"w.py": WINDOW}, OMNIPATH, "python@4.1")
    assert run.stdout == "error MPI_ERR_WIN\n"
    assert "does not support MPI_THREAD_MULTIPLE" in run.stderr
