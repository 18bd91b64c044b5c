"""btl/tcp on aliases, IPv6, shared subnets and blocked ports. Real releases are held to the same tables."""

import re

import pytest

from tests.harness.backends.availability import need

PROGRAM = """
#include <mpi.h>
static char data[4 << 20];
int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int sender = 0; sender < 2; sender++)
        MPI_Bcast(data, sizeof data, MPI_CHAR, sender, MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""
MIXED = {
    "nics": {
        "eth0": {"subnet": ["10.7.0.0/24", "fd00:7::/64"]},
        "eth1": {"subnet": ["10.8.0.0/24", "10.9.0.0/24"]},
        "eth2": {"subnet": "fd00:9::/64"},
    }
}
LABELLED = {"nics": {"eth0": {}, "eth1": {"subnet": ["10.8.0.0/24", "10.10.0.0/24 label eth1:pub"]}}}
TWINS = {
    "routing": "destination",
    "nics": {"eth0": {"subnet": "10.7.0.0/24"}, "eth1": {"subnet": "10.7.0.0/24"}},
}

# A cluster, a series, and for each setting of btl_tcp_* what is called: subnets, each with its port.
# Open MPI passes over a port that the job before has just used, so the last digits are left open.
TABLES = {
    "mixed 4.1": (
        MIXED,
        "4.1",
        {
            "": "10.7.0. 10xx, 10.8.0. 10xx",
            "if_include eth2": "",
            "disable_family 4": "",
        },
    ),
    "mixed 5.0": (
        MIXED,
        "5.0",
        {
            "port_min_v6 4000": "10.8.0. 10xx, fd00:7:: 40xx, fd00:9:: 40xx",
            "disable_family 6": "10.7.0. 10xx, 10.8.0. 10xx",
            "if_include 10.7.0.0/24": "fd00:7:: 10xx",
            "if_exclude lo,10.7.0.0/24,10.9.0.0/24": "10.8.0. 10xx, fd00:9:: 10xx",
        },
    ),
    "labelled 5.0": (
        LABELLED,
        "5.0",
        {
            "if_include 10.10.0.0/24": "10.8.0. 10xx",
            "if_exclude lo,eth0,10.10.0.0/24": "10.8.0. 10xx",
        },
    ),
    "twins 4.1": (TWINS, "4.1", {"if_include eth1": "10.7.0. 10xx"}),
    "twins 5.0": (TWINS, "5.0", {"if_include eth0": "10.7.0. 10xx", "if_include eth1": ""}),
}
NEWEST = {"4.1": "openmpi@4.1.6", "5.0": "openmpi@5.0.10"}
MPIRUN = "mpirun --host n1,n2 --mca pml ob1 --mca btl self,tcp"


def called(output):
    calls = re.findall(r"attempting to connect\(\) to \S+ address (\S+[.:])\w+ on port (\d\d)", output)
    return ", ".join(sorted({f"{subnet} {port}xx" for subnet, port in calls}))


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("kind", ["python", pytest.param("real", marks=pytest.mark.releases)])
def test_the_addresses_that_are_called(mpi, kind, table):
    need("namespaces")
    cluster, series, expected = TABLES[table]
    options = [setting and f"--mca btl_tcp_{setting}" for setting in expected]
    jobs = [f"{MPIRUN} --mca btl_base_verbose 30 {each} ./a.out 2>&1; echo ended with $?" for each in options]
    target = f"python@{series}" if kind == "python" else NEWEST[series]
    script = "\n".join(["mpicc p.c", *jobs])
    run = mpi(script, {"p.c": PROGRAM}, {"nodes": 2, **cluster}, target, backend="namespaces", check=False)
    ends = re.findall(r"(.*?)ended with (\d+)", run.stdout, re.DOTALL)
    assert [(called(output), status == "0") for output, status in ends] == [
        (calls, bool(calls)) for calls in expected.values()
    ]


def test_a_firewall_that_opens_the_usual_ports_lets_a_job_through(mpi):
    need("namespaces")
    cluster = {"nodes": 2, "blocked": ["1026-65535"]}
    program = "from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(1))"
    run = mpi("mpirun --host n1:2,n2:2 python p.py", {"p.py": program}, cluster, backend="namespaces")
    assert run.stdout == "4\n" * 4


def test_a_fabric_works_over_ipv6_alone(mpi):
    need("namespaces")
    cluster = {"nodes": 2, "nics": {"eth0": {}, "ib0": {"kind": "infiniband", "subnet": "fd00:7::/64"}}}
    program = "from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(1))"
    run = mpi("mpirun --host n1,n2 python p.py", {"p.py": program}, cluster, backend="namespaces")
    assert (run.stdout, run.ranks[0]["pml"]) == ("2\n2\n", "ucx")
