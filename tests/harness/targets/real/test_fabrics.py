"""InfiniBand, Omni-Path and EFA: what describes them, and what real releases make of them."""

import msgspec
import pytest

from mpibed import Testbed, load_case, run_case
from mpibed.backends import create
from mpibed.cluster import resolve
from mpibed.cluster.spec import ClusterSpec
from mpibed.support.errors import Skip
from mpibed.support.paths import bundled
from mpibed.targets import resolve_one
from mpibed.targets._real.fabrics import hardware_xml
from mpibed.targets.base import Needs
from mpibed_runtime.topology import device_names, from_xml
from tests.harness.backends.availability import need

WITH_OFI = "openmpi@5.0.7"
MIB = 1 << 20
EXCHANGE = """
import numpy
from mpi4py import MPI
world = MPI.COMM_WORLD
peer = 1 - world.rank
sent, got = numpy.arange(1 << 19) + world.rank, numpy.empty(1 << 19, int)
world.Sendrecv(sent, peer, recvbuf=got)
assert (got - peer == sent - world.rank).all()
"""
ON_THE_FAR_PACKAGE = "rank 0=n1 slot=4\nrank 1=n2 slot=4\n"
COUNTERS = "; cd /sys/class/net; grep . */statistics/tx_bytes"


def cluster_of(**nics):
    return resolve(msgspec.convert({"nics": nics}, ClusterSpec))


def run(target, nics, script, nodes=2):
    need("namespaces")
    with Testbed({"nodes": nodes, "nics": {"eth0": {}, **nics}}, target, "namespaces") as bed:
        return bed.run(script, files={"p.py": EXCHANGE, "far": ON_THE_FAR_PACKAGE}, timeout=120)


def busy_nics(result):
    counters = (line.split(":") for line in result.stdout.splitlines() if "tx_bytes:" in line)
    return [path.split("/")[0] for path, count in counters if int(count) > MIB]


def test_devices_are_numbered_around_those_that_a_nic_names():
    kinds = {"eth0": "ethernet", "ib0": "infiniband", "mlx5_0": "infiniband", "hs0": "efa", "opa": "omnipath"}
    assert device_names(kinds) == {"ib0": "mlx5_1", "mlx5_0": "mlx5_0", "hs0": "efa_0", "opa": "hfi1_0"}


def test_a_device_shares_the_slot_and_the_package_of_its_nic():
    (node,) = cluster_of(eth0={}, ib0={"kind": "infiniband", "numa": 1}).nodes
    topology = from_xml(hardware_xml(node))
    nic, device = topology.device("ib0"), topology.device("mlx5_0")
    assert (device.kind, device.pci, sorted(device.cpus)) == ("openfabrics", nic.pci, [4, 5, 6, 7])


def test_what_is_not_emulated_is_refused_with_its_name():
    cluster = cluster_of(ib0={"kind": "infiniband"})
    assert resolve_one("openmpi@5.0.10").backend_refusal(create("docker"), cluster) is None
    assert "only for Open MPI" in resolve_one("mpich@4.1.2").backend_refusal(create("docker"), cluster)
    assert "mtl/psm2 needs real RDMA" in resolve_one("openmpi@4.1.4").refusal(Needs(components=("mtl/psm2",)))


@pytest.mark.releases
@pytest.mark.parametrize(
    ("case", "target", "backend", "outcome"),
    [
        ("osc/osc-ucx-on-omnipath", "openmpi@4.1.4", "namespaces", "reproduced"),
        ("osc/osc-ucx-on-omnipath", "openmpi@4.1.5", "docker", "fixed"),
        ("osc/osc-ucx-fixed-19", "openmpi@4.1.5", "namespaces", "fixed"),
        ("nic/nic-rank-on-efa", WITH_OFI, "namespaces", "reproduced"),
    ],
)
def test_bundled_cases(case, target, backend, outcome):
    need(backend)
    done = run_case(load_case(bundled("cases") / f"{case}.yaml"), target, backend)
    assert done.outcome == outcome, done.reason


@pytest.mark.releases
@pytest.mark.parametrize(
    ("target", "kind", "options", "pml", "nic"),
    [
        ("openmpi@4.1.5", "infiniband", "-x UCX_TLS=rc,self -x UCX_NET_DEVICES=mlx5_1:1", "ucx", None),
        (WITH_OFI, "omnipath", "--map-by rankfile:file=far", "cm", "far"),
        (WITH_OFI, "efa", "--map-by rankfile:file=far -x FI_PROVIDER=efa", "cm", "far"),
    ],
)
def test_open_mpi_selects_by_the_fabric_and_the_data_takes_the_chosen_nic(target, kind, options, pml, nic):
    nics = {"near": {"kind": kind, "numa": 0}, "far": {"kind": kind, "numa": 1}}
    result = run(target, nics, f"mpirun --host n1,n2 {options} python p.py || exit" + COUNTERS)
    assert result.exit == 0, result.stderr
    assert (result.ranks[0].pml, result.ranks[0].nic, busy_nics(result)) == (pml, nic, ["far"])


@pytest.mark.releases
def test_a_reporter_s_tools_show_the_devices():
    nics = {"ib0": {"kind": "infiniband"}, "opa": {"kind": "omnipath", "connected": False}}
    tools = "set -e; ibv_devinfo; ibstat; lstopo --of console; ucx_info -d; ls /sys/class/infiniband"
    result = run(WITH_OFI, nics, tools, nodes=1)
    assert result.exit == 0, result.stderr
    for text in ("PORT_ACTIVE", "PORT_DOWN", "CA 'hfi1_0'", 'OpenFabrics "mlx5_0"', "Device: mlx5_0:1"):
        assert text in result.stdout
    assert "hfi1_0:1" not in result.stdout
    assert result.stdout.endswith("hfi1_0\nmlx5_0\n")


@pytest.mark.releases
@pytest.mark.parametrize(
    ("script", "culprit"),
    [
        ("ibv_rc_pingpong || true", "ibv_alloc_pd"),
        ("mpirun -n 2 --mca pml ob1 --mca btl uct,self,sm python p.py", "btl/uct"),
    ],
)
def test_what_needs_real_rdma_is_a_skip(script, culprit):
    with pytest.raises(Skip, match=f"{culprit} needs real RDMA"):
        run(WITH_OFI, {"ib0": {"kind": "infiniband"}}, script, nodes=1)
