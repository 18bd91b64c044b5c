"""btl/tcp: interfaces, ports, connections and strangers."""

import random
import socket
from types import SimpleNamespace

import pytest

from mpibed_runtime.btl.tcp.addresses import LOOPBACK, Interface
from mpibed_runtime.btl.tcp.connection import TcpConnection
from mpibed_runtime.btl.tcp.interfaces import pair_up, selected_interfaces
from mpibed_runtime.btl.transport import DATA, HEADER
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.selection import Declined
from mpibed_runtime.mca.help import Console
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.series import SERIES
from mpibed_runtime.topology.node import Nic, Node
from tests.harness.backends.availability import need
from tests.harness.host import skip_without

NICS = (
    Nic("eth0", "ethernet", "10.7.0.1/24"),
    Nic("eth1", "ethernet", "10.7.1.1/24"),
    Nic("docker0", "ethernet", "172.17.0.1/16", connected=False),
)
BAD_ITEM = ["invalid if_inexclude"]


@pytest.mark.parametrize(
    ("include", "exclude", "expected", "topics"),
    [
        (None, None, "eth0 eth1 docker0", []),
        ("eth1,lo", None, "eth1 lo", []),
        ("10.7.0.0/16,eth0", None, "eth0 eth1", []),
        ("eth0", "", "eth0", []),
        (None, "docker0", "lo eth0 eth1", []),
        (None, "eth,127.0.0.0/8", "docker0", []),
        ("10.7.0.0,eth1", None, "eth1", BAD_ITEM),
        ("10.7.0.0/99,eth1", None, "eth1", BAD_ITEM),
        ("10.8.0.0/16", None, "eth0 eth1 docker0", BAD_ITEM),
        (None, "lo,eth,docker", None, []),
        ("eth0,eth", None, None, BAD_ITEM),
        ("eth0", "eth1", None, ["mutually-exclusive-vars"]),
    ],
)
def test_include_and_exclude(include, exclude, expected, topics):
    shown = []
    console = Console("n1", lambda topic, text: shown.append(topic))
    lists = {"OMPI_MCA_btl_tcp_if_include": include, "OMPI_MCA_btl_tcp_if_exclude": exclude}
    variables = Variables(
        {name: text for name, text in lists.items() if text is not None}, SERIES["5.0"], console
    )
    process = SimpleNamespace(
        variables=variables, console=console, node=Node("n1", NICS), pmix=SimpleNamespace(host="n1")
    )
    try:
        names = " ".join(interface.name for interface in selected_interfaces(process))
    except Declined:
        names = None
    assert (names, shown) == (expected, topics)


def test_interfaces_pair_up_by_subnet_and_only_where_they_lead_somewhere():
    ours = [LOOPBACK, *map(Interface.of, NICS)]
    assert pair_up(ours, ours[::-1], same_node=False) == [(1, 2), (2, 1)]
    assert pair_up(ours, ours, same_node=True) == [(0, 0), (1, 1), (2, 2), (3, 3)]
    rails = [
        Interface(f"hs{index}", f"10.9.0.{index}", "10.9.0.0/24", True, f"hs{index}") for index in range(3)
    ]
    assert pair_up(rails[1:], rails, same_node=False) == [(0, 1), (1, 2)]
    assert pair_up(rails, rails[:1], same_node=False) == [(0, 0)]


@pytest.mark.parametrize(
    ("theirs", "paired"), [("10.7.0.9/16", True), ("10.7.1.9/16", False), ("fd00::9/24", False)]
)
def test_each_end_must_have_the_other_in_its_own_subnet(theirs, paired):
    ours, theirs = Interface.of(NICS[0]), Interface.of(Nic("eth0", "ethernet", theirs))
    assert bool(pair_up([ours], [theirs], False)) == bool(pair_up([theirs], [ours], False)) == paired


class Recorder:
    def __init__(self):
        self.fragments, self.bulk, self.lost = [], bytearray(1 << 17), []

    def deliver(self, peer, kind, first, second, third, payload):
        self.fragments.append((kind, bytes(payload)))

    def landing(self, handle, offset, length):
        return memoryview(self.bulk)[:length]

    def landed(self, handle, length):
        self.fragments.append((DATA, bytes(self.bulk[:length])))


@pytest.fixture
def wire():
    """Give the far end of a connection that expects b"proof", and what that connection has seen."""
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as far,
    ):
        far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        near, sink = server.accept()[0], Recorder()
        near.setblocking(False)
        connection = TcpConnection(near, 1, sink, b"hello", b"proof", sink.lost.append)
        yield far, sink
        connection.close()


def test_fragments_survive_being_cut_anywhere(wire):
    (far, sink), choose = wire, random.Random(7)
    lengths = choose.choices([0, 1, 31, 32, 500, 70_000], [9, 9, 9, 9, 9, 1], k=300)
    fragments = [(choose.choice([DATA, 1]) if length else 1, choose.randbytes(length)) for length in lengths]
    stream = memoryview(
        b"proof" + b"".join(HEADER.pack(len(data), kind, 0, 0, 0) + data for kind, data in fragments)
    )
    while stream:
        stream = stream[far.send(stream[: choose.choice([1, 5, 33, 900])]) :]
        PROGRESS.poll()
    PROGRESS.wait_until(lambda: len(sink.fragments) == len(fragments))
    assert (sink.fragments, sink.lost) == (fragments, [])


def test_nothing_is_decoded_after_a_wrong_proof(wire):
    far, sink = wire
    far.sendall(b"spoof" + HEADER.pack(0, 1, 0, 0, 0))
    PROGRESS.wait_until(lambda: sink.lost)
    assert (sink.fragments, sink.lost) == ([], ["what answered is no process of this job"])


PRELUDE = """
import contextlib, os, socket
from mpi4py import MPI
from mpibed_runtime.api.state import state
world = MPI.COMM_WORLD
def listener_of(rank):
    return tuple(state.process.pmix.get(rank, "btl.tcp")[0][-2:])
"""
TCP = "mpirun --mca btl self,tcp"


def test_stray_connections_disturb_nothing(mpi):
    program = """
from mpibed_runtime.btl.tcp.listener import CLAIM, greeting
from mpibed_runtime.btl.transport import HEADER
if world.rank == 0:
    forged = greeting(b"another job's secret", CLAIM.pack(0, 1, 0)) + HEADER.pack(0, 1, 0, 0, 0)
    silent = [socket.create_connection(listener_of(1)) for _ in range(3)]
    silent[0].sendall(b"GET / HTTP/1.0")
    silent[1].close()
    for opening in (forged, os.urandom(5000)):
        with socket.create_connection(listener_of(1)) as stray:
            stray.sendall(opening)
            try:
                assert stray.recv(1) == b""
            except ConnectionResetError:
                pass
    world.send("genuine", 1)
else:
    print(world.recv())
"""
    run = mpi(f"{TCP} -n 2 python p.py", {"p.py": PRELUDE + program})
    assert (run.stdout, run.stderr) == ("genuine\n", "")


def test_silent_strangers_cannot_use_up_the_descriptors(mpi):
    program = """
import resource
if world.rank == 1:
    resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
    open("limited", "w").close()
    print(world.recv())
else:
    while not os.path.exists("limited"):
        os.sched_yield()
    silent = [socket.create_connection(listener_of(1)) for _ in range(60)]
    world.ssend("genuine", 1)
"""
    assert mpi(f"{TCP} -n 2 python p.py", {"p.py": PRELUDE + program}).stdout == "genuine\n"


@pytest.mark.parametrize("mpirun", [TCP, "mpirun --mca btl_sm_polling 0"])
@pytest.mark.parametrize(("hard_limit", "outcome"), [(64, "fixed"), (32, "error")])
def test_a_rank_out_of_descriptors_raises_its_limit_or_names_the_cause(mpi, mpirun, hard_limit, outcome):
    program = f"""
import resource
if world.rank == 0:
    resource.setrlimit(resource.RLIMIT_NOFILE, (32, {hard_limit}))
    with contextlib.suppress(OSError):
        while os.dup(2):
            pass
world.bcast(None)
"""
    run = mpi(f"{mpirun} -n 2 python p.py", {"p.py": PRELUDE + program}, check=False)
    assert run.outcome == outcome
    assert ("ulimit -n" in run.stderr) == (outcome == "error")


@skip_without("127.0.0.0/8")
def test_each_node_has_the_whole_range_of_ports_and_listens_on_loopback_alone(mpi):
    program = PRELUDE + "print(MPI.Get_processor_name(), *listener_of(world.rank), world.allreduce(1))"
    ports = "--mca btl_tcp_port_min_v4 21000 --mca btl_tcp_port_range_v4 2"
    run = mpi(f"{TCP} --host n1:2,n2:2 {ports} python p.py", {"p.py": program}, {"nodes": 2})
    rows = sorted(line.split() for line in run.stdout.splitlines())
    assert [(host, port) for host, _, port, _ in rows] == [
        (n, p) for n in ("n1", "n2") for p in ("21000", "21001")
    ]
    assert all(address.startswith("127.") for _, address, _, _ in rows)

    run = mpi(f"{TCP} -n 3 {ports} python p.py", {"p.py": program}, check=False)
    assert "no port available" in run.stderr
    assert "unable to reach each other" in run.stderr


def test_connections_are_made_on_first_use(mpi):
    program = """
if world.rank < 2:
    world.sendrecv(None, 1 - world.rank)
print(world.rank, len(os.listdir("/dev/fd")))
"""
    run = mpi(f"{TCP} -n 5 python p.py", {"p.py": PRELUDE + program})
    descriptors = [int(line.split()[1]) for line in sorted(run.stdout.splitlines())]
    assert min(descriptors[:2]) > max(descriptors[2:])


STREAM = """
from mpi4py import MPI
world, data = MPI.COMM_WORLD, bytearray(8 << 20)
if world.rank == 0:
    world.Send(data, 1)
    world.recv()
    rows = [line.replace(":", " ").split() for line in open("/proc/net/dev")][2:]
    print(*(row[0] for row in rows if int(row[9]) > 1 << 20))
else:
    world.Recv(data, 0)
    world.send(None, 0)
"""


@pytest.mark.parametrize(
    ("kind", "options", "used"),
    [
        ("ethernet", "", {"hs0", "hs1", "hs2"}),
        ("ethernet", "--mca btl_tcp_if_include hs1", {"hs1"}),
        ("efa", "--bind-to core", {"hs2"}),
    ],
)
def test_traffic_leaves_by_the_chosen_nics(mpi, kind, options, used):
    need("namespaces")
    nics = {
        f"hs{index}": {"kind": kind, "subnet": "10.9.0.0/24", "numa": numa}
        for index, numa in enumerate([1, 1, 0])
    }
    cluster = {"nodes": 2, "nics": nics}
    run = mpi(f"mpirun --host n1,n2 {options} python p.py", {"p.py": STREAM}, cluster, backend="namespaces")
    assert set(run.stdout.split()) == used
