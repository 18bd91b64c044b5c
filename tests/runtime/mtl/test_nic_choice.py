"""mtl/ofi's choice of a provider and a NIC, in both series and under each defect."""

from types import SimpleNamespace

import pytest

from mpibed_runtime.core.process import Process
from mpibed_runtime.defects.registry import load_defect
from mpibed_runtime.mca.help import Console
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.mtl.ofi.nic import choose_nic
from mpibed_runtime.mtl.ofi.package_rank import nic_index
from mpibed_runtime.mtl.ofi.providers import candidates
from mpibed_runtime.series import SERIES
from mpibed_runtime.topology import NicSpec, from_synthetic, locality_string
from mpibed_runtime.topology.node import Nic, Node
from mpibed_runtime.trace import Trace

NICS = ["hs0", "hs1", "hs2", "hs3"]
MACHINE = from_synthetic("package:2 numa:1 core:4 pu:1")
ALTERNATING = dict(enumerate([0, 4, 1, 5, 2, 6, 3, 7]))
CONSECUTIVE = dict(enumerate(range(8)))
UNBOUND = dict.fromkeys([4, 6, 8, 10])


def settings(series, console, **values):
    environ = {f"OMPI_MCA_{name}": str(value) for name, value in values.items()}
    return Variables(environ, SERIES[series], console)


class OneNode:
    """The processes of a node, given the CPU of each rank of the job that is on it."""

    def __init__(self, series, cpus, numa=(0, 0, 1, 1), supplied=None, **values):
        self.notices = set()
        topology = MACHINE.with_nics([NicSpec(name, node) for name, node in zip(NICS, numa, strict=False)])
        bindings = {rank: None if cpu is None else (cpu,) for rank, cpu in cpus.items()}
        console = Console("n1", lambda topic, text: self.notices.add(topic))
        self.processes = []
        for local_rank, rank in enumerate(cpus):
            pmix = SimpleNamespace(
                rank=rank,
                world_rank=rank,
                world=range(max(cpus) + 1),
                local_rank=local_rank,
                local_peers=list(cpus),
                singleton=False,
                cpuset=bindings[rank],
                locality=lambda peer: locality_string(topology, bindings[peer]),
                get=lambda *_: supplied,
            )
            variables, trace = settings(series, console, **values), Trace({}, "", rank)
            self.processes.append(
                Process(SERIES[series], Node("n1"), topology, variables, console, trace, pmix, None)
            )

    def nics(self, names=NICS):
        return [NICS.index(choose_nic(process, names)) for process in self.processes]

    def package_ranks(self):
        return [nic_index(process).value for process in self.processes]


@pytest.fixture
def with_defect(monkeypatch):
    def apply(name):
        defect = load_defect(name)
        for step, replacement in defect.replaces.items():
            monkeypatch.setattr(step, "current", replacement)

    return apply


@pytest.mark.parametrize("series", SERIES)
def test_package_rank_balances_alternating_ranks(series):
    node = OneNode(series, ALTERNATING)
    assert node.package_ranks() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert node.nics() == [0, 2, 1, 3, 0, 2, 1, 3]
    assert not node.notices


def test_local_rank_unbalances_only_alternating_ranks(with_defect):
    with_defect("nic-by-local-rank")
    assert OneNode("4.1", ALTERNATING).nics() == [0, 3, 0, 3, 0, 3, 0, 3]
    assert OneNode("4.1", CONSECUTIVE).nics() == [0, 1, 0, 1, 2, 3, 2, 3]


def test_a_cpuset_matches_no_locality_string_and_nothing_is_said(with_defect):
    with_defect("nic-cpuset-as-locality")
    node = OneNode("4.1", ALTERNATING)
    assert node.nics() == [0, 2] * 4
    assert not node.notices


def test_comparing_with_the_local_rank_harms_only_ranks_that_are_not_a_block(with_defect):
    round_robin = {0: 0, 2: 1, 4: 2, 6: 3}
    assert OneNode("5.0", round_robin).package_ranks() == [0, 1, 2, 3]
    with_defect("nic-rank-compared-to-local")
    assert OneNode("5.0", round_robin).package_ranks() == [0, 1, 1, 3]
    assert OneNode("5.0", {4: 0, 5: 1, 6: 2, 7: 3}).package_ranks() == [0, 1, 2, 3]


def test_the_launchers_package_rank_comes_before_locality_strings():
    assert OneNode("5.0", ALTERNATING, supplied=1).nics() == [1, 3] * 4


@pytest.mark.parametrize("series", SERIES)
def test_a_lone_near_nic_is_taken_and_with_none_near_all_count(series):
    assert OneNode(series, ALTERNATING).nics(["hs1", "hs2"]) == [1, 2] * 4
    assert OneNode(series, {0: 4, 1: 5, 2: 6}).nics(["hs0", "hs1"]) == [0, 1, 0]
    assert OneNode(series, CONSECUTIVE, numa=()).nics() == [0, 1, 2, 3] * 2  # not in the topology


def test_only_distances_prefer_a_nic_on_the_package_to_one_on_the_machine():
    assert OneNode("4.1", {0: 0, 1: 1}, numa=(None, 0, 1, 1)).nics() == [0, 1]
    assert OneNode("5.0", {0: 0, 1: 1}, numa=(None, 0, 1, 1)).nics() == [1, 1]


def test_unbound_ranks():
    by_pid, by_local_rank = OneNode("4.1", UNBOUND), OneNode("5.0", UNBOUND)
    verbose = OneNode("5.0", UNBOUND, opal_common_ofi_verbose=1)
    assert (by_pid.nics(), by_pid.notices) == ([1, 2, 3, 0], {"package_rank failed"})
    assert (by_local_rank.nics(), by_local_rank.notices) == ([0, 1, 2, 3], set())
    assert (verbose.nics(), verbose.notices) == ([0, 1, 2, 3], {"unbound_process"})


@pytest.mark.parametrize(
    ("series", "verbosity", "position", "index", "notice"),
    [
        ("5.0", 0, 0, 0, False),  # needs only the strings of earlier peers
        ("5.0", 0, 2, 9, True),
        ("4.1", 0, 0, 4001, False),
        ("4.1", 10, 0, 4001, True),
    ],
)
def test_a_peer_without_a_locality_string(series, verbosity, position, index, notice):
    node = OneNode(series, {7: 0, 8: None, 9: 1}, opal_common_ofi_verbose=verbosity)
    assert nic_index(node.processes[position]).value == index
    assert bool(node.notices) == notice


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, ["efa0", "efa1"]),
        ({"mtl_ofi_provider_exclude": "efa,tcp,udp,sockets"}, ["ib0"]),
        ({"opal_common_ofi_provider_include": "TCP"}, ["eth0", "eth2"]),  # one fabric, which is a subnet
        ({"mtl_ofi_provider_include": "verbs", "mtl_ofi_provider_exclude": "verbs"}, ["ib0"]),
        ({"mtl_ofi_provider_include": "psm2"}, []),
    ],
)
def test_candidates(values, expected):
    kinds = {
        "eth0": "ethernet",
        "eth1": "ethernet",
        "eth2": "ethernet",
        "ib0": "infiniband",
        "efa0": "efa",
        "efa1": "efa",
    }
    subnets = [0, 1, 0, 2, 3, 4]
    nics = [Nic(*nic, f"10.0.{net}.1/24") for nic, net in zip(kinds.items(), subnets, strict=True)]
    found = candidates(Node("n1", tuple(nics)), settings("5.0", Console("n1"), **values))
    assert [entry.nic.name for entry in found] == expected


@pytest.mark.parametrize(
    ("series", "lines"),
    [
        ("4.1", ["mtl:ofi:prov: efa", "mtl:ofi:provider: hs1"]),
        ("5.0", ["mtl:ofi:provider: efa", "mtl:ofi:provider:domain: hs1", "provider: hs0 dist: "]),
    ],
)
def test_verbose_lines(mpi, series, lines):
    script = (
        "mpirun -n 1 --mca mtl_base_verbose 1 --mca opal_common_ofi_verbose 1 python -c 'import mpi4py.MPI'"
    )
    nics = {"hs0": {"kind": "efa", "numa": 1}, "hs1": {"kind": "efa", "numa": 0}}
    run = mpi(script, cluster={"nics": nics}, target=f"python@{series}")
    assert [line for line in lines if line not in run.stderr] == []
    assert run.ranks[0]["nic"] == "hs1"
