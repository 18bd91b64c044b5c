"""Messages keep MPI's promises under every pml and on every path."""

from pathlib import Path

import pytest

from tests.harness.host import skip_without

SEMANTICS = (Path(__file__).parent / "programs" / "semantics.py").read_text()
FOUR = "--host n1:2,n2:2"


def two_nodes(kind="ethernet", smsc=("cma",)):
    return {"nodes": 2, "nics": {"hs0": {"kind": kind}, "hs1": {"kind": kind}}, "smsc": list(smsc)}


@pytest.mark.parametrize(
    ("options", "cluster", "series", "pml"),
    [
        pytest.param(FOUR, two_nodes(), "5.0", "ob1", id="ob1"),
        pytest.param(FOUR, two_nodes(), "4.1", "ob1", id="vader"),
        pytest.param(f"{FOUR} --mca btl self,tcp", two_nodes(), "5.0", "ob1", id="tcp"),
        pytest.param("-n 3", {"smsc": []}, "5.0", "ob1", id="double copy"),
        pytest.param("-n 3", {"smsc": ["knem"]}, "5.0", "ob1", id="knem", marks=skip_without("single copy")),
        pytest.param(
            "-n 3", {"smsc": ["xpmem"]}, "5.0", "ob1", id="xpmem", marks=skip_without("single copy")
        ),
        pytest.param("-n 3 --mca btl_sm_polling 0", {"smsc": []}, "5.0", "ob1", id="weakly ordered"),
        pytest.param(FOUR, two_nodes("infiniband"), "5.0", "ucx", id="ucx"),
        pytest.param(FOUR, two_nodes("efa"), "5.0", "cm", id="ofi"),
        pytest.param(FOUR, two_nodes("omnipath", smsc=()), "4.1", "cm", id="psm2"),
        pytest.param(
            f"{FOUR} --mca async_mpi_init 1 --mca pmix_base_async_modex 1",
            two_nodes(),
            "5.0",
            "ob1",
            id="async",
        ),
    ],
)
def test_semantics(mpi, options, cluster, series, pml):
    run = mpi(f"mpirun {options} python p.py", {"p.py": SEMANTICS}, cluster, f"python@{series}")
    assert run.stdout.split() == ["ok"] * len(run.ranks)
    assert {rank["pml"] for rank in run.ranks} == {pml}


SEND_FIRST = """
import sys
from mpi4py import MPI
world = MPI.COMM_WORLD
data = bytearray(int(sys.argv[1]))
world.Send(data, 1 - world.rank)
world.Recv(data, 1 - world.rank)
if world.rank == 0:
    print("passed", len(data), flush=True)
world.Send(data + b"x", 1 - world.rank)
"""


@pytest.mark.parametrize(
    ("options", "smsc", "largest"),
    [
        ("", "cma", 4016),
        pytest.param("", "xpmem", 32688, marks=skip_without("single copy")),
        ("--mca btl self,tcp", "cma", 65456),
        ("--mca btl_vader_eager_limit 1m", "cma", (1 << 20) - 80),
    ],
)
def test_sending_first_deadlocks_only_past_the_eager_limit(mpi, options, smsc, largest):
    script = f"mpirun -n 2 {options} python p.py {largest}"
    run = mpi(script, {"p.py": SEND_FIRST}, {"smsc": [smsc]}, check=False)
    assert run.stdout == f"passed {largest}\n"
    assert run.hang
    assert "a send to rank 1, tag 0" in run.stderr


FLOOD = """
import sys
from mpi4py import MPI
world, data = MPI.COMM_WORLD, bytearray(int(sys.argv[1]))
count = (80 << 20) // len(data)
for _ in range(count):
    world.Send(data, 1 - world.rank)
world.Barrier()
for _ in range(count):
    world.Recv(data, 1 - world.rank)
"""


@pytest.mark.parametrize(
    ("options", "length"),
    [("", 4000), ("--mca btl self,tcp", 60_000), ("--mca btl_sm_eager_limit 256k", 200_000)],
)
def test_a_flood_of_eager_sends_is_no_deadlock(mpi, options, length):
    assert not mpi(f"mpirun -n 2 {options} python p.py {length}", {"p.py": FLOOD}).hang


def test_a_flood_past_the_limit_is_an_error(mpi):
    run = mpi("mpirun -n 2 --mca pml_base_backlog_limit 1m python p.py 4000", {"p.py": FLOOD}, check=False)
    assert (run.outcome, "Raise pml_base_backlog_limit" in run.reason) == ("error", True)
