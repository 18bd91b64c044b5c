"""smsc selection, and when a peer's endpoint exists, with and without `smsc-selected-by-btl-sm`."""

import os

import pytest

from mpibed_runtime.core.address import address_of
from mpibed_runtime.smsc import memory

pytestmark = pytest.mark.skipif(not memory.AVAILABLE, reason="single copy needs Linux")

BROKEN = "python+smsc-selected-by-btl-sm"
CLUSTER = {"nics": {"ib0": {"kind": "infiniband"}}, "smsc": ["cma", "xpmem", "knem"]}
PLUG_IN = """
import os
from mpibed_runtime.coll.base.component import Component, Declined
from mpibed_runtime.smsc.base import SmscFramework

class COMPONENT(Component):
    def select_in(self, phase):
        framework = self.process.state(SmscFramework)
        if phase == os.environ["PHASE"]:
            self.when = "present" if framework.module else "selected"
            self.module = framework.module or framework.select()

    def open(self):
        self.select_in("open")

    def init_query(self):
        self.select_in("init_query")

    def comm_query(self, comm):
        if comm.size > 1:
            self.select_in("comm_query")
            print(self.when, "valid" if self.module.endpoint(1 - comm.rank) else "missing")
        raise Declined("it only looks")
"""
INIT = "python -c 'from mpi4py import MPI'"


@pytest.mark.parametrize(
    ("target", "table"),
    [
        (
            BROKEN,
            [
                ("comm_query", "--mca pml ob1", "present valid"),
                ("comm_query", "", "present valid"),  # ucx wins, but ob1 has been initialised
                ("comm_query", "--mca pml ucx", "selected missing"),
                ("comm_query", "--mca pml ^ob1 --mca smsc cma", "selected missing"),
                ("comm_query", "--mca pml ob1 --mca btl self,tcp", "selected missing"),
                ("comm_query", "--mca pml ucx --mca smsc knem", "selected valid"),
                ("init_query", "--mca pml ucx", "selected missing"),
                ("open", "--mca pml ucx", "selected valid"),
            ],
        ),
        (
            "python",
            [
                ("comm_query", "--mca pml ucx", "present valid"),
                ("comm_query", "--mca pml ob1 --mca btl self,tcp", "present valid"),
                ("comm_query", "--mca pml ucx --mca smsc knem", "present valid"),
            ],
        ),
    ],
)
def test_an_endpoint_needs_selection_before_the_commit(mpi, target, table):
    script = "\n".join(
        f"PHASE={phase} mpirun -n 2 --mca mca_base_component_path . {options} {INIT}"
        for phase, options, _ in table
    )
    run = mpi(script, {"mca_coll_probe.py": PLUG_IN}, CLUSTER, target)
    assert run.stdout.splitlines() == [answer for _, _, answer in table for _rank in range(2)]


@pytest.mark.parametrize(
    ("target", "options", "fact", "line"),
    [
        ("python", "", "xpmem", "component knem priority=23"),
        ("python", "--mca smsc_cma_priority 50", "cma", "single-copy component: cma"),
        (
            "python",
            "--mca smsc cma,knem --mca smsc_cma_priority -1 --mca smsc_knem_priority -2",
            None,
            "component: cma",
        ),
        ("python", "--mca smsc ^cma,xpmem,knem", None, "no shared-memory single-copy component available"),
        (BROKEN, "--mca pml ucx", None, None),
        ("python@4.1", "", None, None),
    ],
)
def test_selection(mpi, target, options, fact, line):
    run = mpi(f"mpirun -n 2 --mca smsc_base_verbose 10 {options} {INIT}", {}, CLUSTER, target)
    assert [rank["smsc"] for rank in run.ranks] == [fact, fact]
    assert line in run.stderr if line else "mca_smsc_base_select" not in run.stderr


def test_a_mechanism_that_the_node_lacks_is_dropped(mpi):
    run = mpi(f"mpirun -n 1 --mca smsc_base_verbose 10 {INIT}")
    assert run.ranks[0]["smsc"] == "cma"
    assert "could not select component xpmem. query returned error code" in run.stderr


def test_copies_go_both_ways_and_a_bad_address_is_an_error():
    source, target = b"read-only bytes", bytearray(15)
    memory.copy(os.getpid(), address_of(source), memoryview(target), write=False)
    assert target == source
    memory.copy(os.getpid(), address_of(memoryview(target)), b"READ", write=True)
    assert target == b"READ-only bytes"
    with pytest.raises(OSError, match="Bad address"):
        memory.copy(os.getpid(), 0, memoryview(target), write=False)
