"""What a node is, on each back end that has real ones."""

import pytest

from mpibed.backends.base import File
from tests.harness.backends.availability import opened
from tests.harness.backends.driving import cluster, marked, marker, shell
from tests.harness.support import PATIENCE, wait_for

MIB = 1 << 20
# The kernel puts these, down, into every network namespace once their modules are loaded.
TUNNELS = {"tunl0", "sit0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"}
RAILS = """
nodes:
  n1: {}
  n2: {}
  Odd-One.example: {nics: {ib0: {subnet: 10.9.0.0/24}}}
nics:
  hs1: {subnet: 10.7.0.0/24}
  hs0: {subnet: 10.7.0.0/24}
  ib0: {subnet: 10.9.0.0/24}
  docker0: {address: 172.17.0.1/16, connected: false}
"""
SINK = """
import socket
server = socket.create_server(("", 5000))
print("listening", flush=True)
while True:
    connection = server.accept()[0]
    while connection.recv(1 << 20):
        pass
    connection.close()
"""
SOURCE = """
import socket, sys
connection = socket.create_connection((sys.argv[2], 5000), source_address=(sys.argv[1], 0))
connection.sendall(bytes(4 << 20))
connection.shutdown(socket.SHUT_WR)
connection.recv(1)
"""
SECRET_HOLDER = """
import ctypes, os, signal
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)  # PR_SET_PTRACER, for Yama
secret = ctypes.create_string_buffer(b"secret!")
print(os.getpid(), ctypes.addressof(secret), flush=True)
signal.pause()
"""
SECRET_READER = """
import ctypes, sys
pid, address = map(int, sys.argv[1:])
copy = ctypes.create_string_buffer(8)
local, remote = (ctypes.c_size_t * 2)(ctypes.addressof(copy), 8), (ctypes.c_size_t * 2)(address, 8)
one, none = ctypes.c_ulong(1), ctypes.c_ulong(0)
ctypes.CDLL(None).process_vm_readv(pid, local, one, remote, one, none)
print(copy.value)
"""


@pytest.fixture(scope="module", params=["namespaces", "docker"])
def backend(request):
    with opened(request.param) as backend:
        yield backend


def serve(nodes, node, program):
    """Start a Python program, and return its first line."""
    output = bytearray()
    command = nodes.start(node, [nodes.python.executable, "-c", program], lambda _, data: output.extend(data))
    wait_for(lambda: command.wait(0.05) is not None or output.endswith(b"\n"))
    return output.decode().strip()


def python(nodes, node, program, *arguments):
    done = nodes.run({node: [nodes.python.executable, "-c", program, *arguments]}, PATIENCE)[node]
    return (done.stdout + done.stderr).decode().strip()


def address(nodes, index, name):
    return next(str(nic.address.ip) for nic in nodes.cluster.nodes[index].nics if nic.name == name)


def test_each_node_has_its_own_name_interfaces_and_storage(backend):
    with backend.start(cluster(RAILS)) as nodes:
        shell(nodes, 'touch /dev/shm/mine "$TMPDIR/mine" "$HOME/ours"')
        for node in nodes.cluster.nodes:
            assert shell(nodes, "hostname; id -un; pwd", node.name) == [node.name, "user", str(nodes.home)]
            listed = [line.split() for line in shell(nodes, "ip -o -4 address", node.name)]
            expected = [("lo", "127.0.0.1/8"), *((nic.name, str(nic.address)) for nic in node.nics)]
            assert [(fields[1], fields[3]) for fields in listed] == expected
            for listing in ("ls /sys/class/net", "tail -n+3 /proc/net/dev | cut -d: -f1"):
                assert set(map(str.strip, shell(nodes, listing, node.name))) - TUNNELS == set(dict(expected))
            macs = " ".join(f"/sys/class/net/{nic.name}/address" for nic in node.nics)
            assert shell(nodes, f"cat {macs}", node.name) == [nic.mac for nic in node.nics]
        assert shell(nodes, 'find /dev/shm "$TMPDIR" . -type f', "n2") == ["./ours"]
        assert shell(nodes, "getent ahostsv4 n2")[0].split()[0] == address(nodes, 1, "hs1")
        assert python(nodes, "n2", "import numpy; print(numpy.arange(4).sum())") == "6"


def test_nothing_leads_out_of_the_cluster(backend):
    with backend.start(cluster(RAILS)) as nodes:
        routes = shell(nodes, "ip route show table all; ip -6 route show table all || true")
        assert routes
        assert not [route for route in routes if route.startswith("default") or " via " in route]


def test_traffic_leaves_by_the_chosen_nic_of_a_shared_subnet(backend):
    with backend.start(cluster(RAILS)) as nodes:
        assert serve(nodes, "n2", SINK) == "listening"
        for name in ("hs0", "ib0", "hs1"):
            before = nodes.sent()
            assert python(nodes, "n1", SOURCE, address(nodes, 0, name), address(nodes, 1, name)) == ""
            sent = nodes.sent()
            grown = {node: {nic: sent[node][nic] - before[node][nic] for nic in sent[node]} for node in sent}
            assert [nic for nic, size in grown["n1"].items() if size > 4 * MIB] == [name]
            assert max(grown["n2"], key=grown["n2"].get) == name  # the acknowledgements
        assert sent["n1"]["docker0"] < 1000


def test_an_unconnected_nic_is_up_and_reaches_its_own_node_alone(backend):
    with backend.start(cluster(RAILS)) as nodes:
        serve(nodes, "n2", SINK)
        assert "LOWER_UP" in shell(nodes, "ip link show docker0")[0]
        assert python(nodes, "n2", SOURCE, "172.17.0.1", "172.17.0.1") == ""
        assert "ConnectionRefusedError" in python(nodes, "n1", SOURCE, "172.17.0.1", "172.17.0.1")


def test_cma_works_inside_a_node_and_not_across_nodes(backend):
    with backend.start(cluster("nodes: 2")) as nodes:
        where = serve(nodes, "n1", SECRET_HOLDER).split()
        assert python(nodes, "n1", SECRET_READER, *where) == "b'secret!'"
        assert python(nodes, "n2", SECRET_READER, *where) == "b''"
        assert not [line for line in shell(nodes, "ps -eo args", "n2") if "secret!" in line]


def test_ssh_runs_a_shell_command_with_the_other_nodes_environment(backend):
    with backend.start(cluster(RAILS)) as nodes:
        names = [node.name for node in nodes.cluster.nodes]
        nodes.configure({name: {**nodes.environment(name), "WHERE": f"on {name}"} for name in names})
        script = f"""
            cd /
            LOCAL=1 ssh -x -o Ciphers=x -p22 user@n2 -T 'echo $WHERE ${{LOCAL-unset}};' pwd
            ssh {address(nodes, 1, "ib0")} hostname
            ssh n2 ssh odd-one.example ssh localhost hostname
            head -c 3000000 /dev/zero | ssh n2 cat | wc -c
            echo kept | {{ ssh -n n2 cat; ssh n2 'cat >/dev/stderr' 2>&1; }} | cat
            ssh n2 exit 7 || echo $?
            ssh n2 'kill -SEGV $$' || echo $?
            ssh n3 true 2>&1 || echo $?
        """
        *lines, unknown, status = shell(nodes, script)
        assert lines == ["on n2 unset", str(nodes.home), "n2", names[2], "3000000", "kept", "7", "139"]
        assert (unknown.split(":")[1], status) == (" Could not resolve hostname n3", "255")


def test_a_command_ends_with_its_ssh_and_a_stray_connection_disturbs_nothing(backend):
    stray = """
import os, socket
os.chdir("/run/mpibed/sockets")
for message in (b"", b"touch stray"):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect("n2")
        connection.send(message)
"""
    with backend.start(cluster("nodes: 2")) as nodes:
        assert python(nodes, "n1", stray) == ""
        script = "mkfifo f; ssh n2 'echo >f; exec sleep 1000' & read <f; kill $!"
        assert shell(nodes, f"{{ {script}; }} | cat; ls") == ["f"]


def test_statuses_streams_and_timeouts(backend):
    with backend.start(cluster("nodes: 1")) as nodes:

        def run(*argv, timeout=PATIENCE):
            return nodes.run({"n1": argv}, timeout)["n1"]

        assert run("bash", "-c", r"printf 'a\0\377'; echo b >/dev/stderr; exit 3") == (3, b"a\0\xff", b"b\n")
        assert run("bash", "-c", "yes | head -c 5000000; kill -TERM $$")[:2] == (143, b"y\n" * 2_500_000)
        assert run("bash", "-c", "cat; sleep 1000 & echo left") == (0, b"left\n", b"")
        assert run("sleep", "1000", timeout=0.01).status is None
        assert run("no-such-program") == (
            127,
            b"",
            b"mpibed: cannot run no-such-program: No such file or directory\n",
        )
        assert run("bash", "-c", "yes &").status == 0
        nodes.kill()
        assert run("bash", "-c", "kill -KILL -1; kill -INT 1; kill -KILL 1; echo alive").stdout == b"alive\n"


def test_a_kill_that_no_process_of_the_job_sees_is_remembered_for_one_attempt(backend):
    with backend.start(cluster("nodes: 2")) as nodes:
        pid, _ = shell(nodes, "for name in KILL TERM; do ssh n2 'echo $$; kill -'$name' $$' || true; done")
        assert nodes.killed() == {("n2", int(pid))}
    with backend.start(cluster("nodes: 2")) as nodes:
        assert not nodes.killed()


def test_files_go_in_and_come_out(backend, tmp_path):
    shared = tmp_path / "an install"
    shared.mkdir(mode=0o700)
    (shared / "data").write_text("shared\n")
    (shared / "link").symlink_to("data")
    with backend.start(cluster("nodes: 2")) as nodes:
        big = bytes(range(256)) * 20_000
        nodes.put(
            {nodes.home / "a b/go": File(b"#!/bin/sh\necho went\n", True), nodes.home / "big": File(big)}
        )
        there = nodes.share(shared)
        script = f"'a b/go'; touch 'a b/new'; mkdir ../trace/job; cp big ../trace/job; cat '{there}/link'"
        assert shell(nodes, script, "n2") == ["went", "shared"]
        assert (nodes.get(nodes.trace) / "job/big").read_bytes() == big
        assert there.name == shared.name
        (shared / "data").write_text("edited\n")
        assert shell(nodes, f"cat '{nodes.share(shared)}/data'") == ["edited"]


def test_kill_takes_processes_that_hide_and_nothing_leaks_into_the_next_case(backend):
    word = marker()
    litter = f"""
        touch file /dev/shm/file "$TMPDIR/file" ../trace/file
        mkdir /dev/shm/locked; chmod 0 /dev/shm/locked
        ipcmk -M 4096; ipcmk -S 1; ipcmk -Q
        setsid bash -c 'trap "" TERM HUP; exec -a {word} sleep 1000' >/dev/null 2>&1 &
    """
    for explicit in (True, False):
        with backend.start(cluster(RAILS)) as nodes:
            nodes.configure({"n2": {**nodes.environment("n2"), "LEAK": "1"}})
            shell(nodes, litter, "n2")
            serve(nodes, "n2", SINK)
            python(nodes, "n1", SOURCE, address(nodes, 0, "ib0"), address(nodes, 1, "ib0"))
            wait_for(lambda: marked(word))
            if explicit:
                nodes.kill()
                assert not marked(word)
        assert not marked(word)
    for layout in (RAILS, "nodes: 2"):
        with backend.start(cluster(layout)) as nodes:
            found = (
                f'find {nodes.root} /dev/shm "$TMPDIR" -mindepth 1; tail -qn+2 /proc/sysvipc/*; echo $LEAK'
            )
            assert sorted(shell(nodes, found, "n2")) == ["", str(nodes.home), str(nodes.trace)]
            assert max(nodes.sent()["n1"].values()) < 1000


def test_root_is_root_and_what_it_changes_is_gone_afterwards(backend):
    with backend.start(cluster("{nodes: 2, user: root}")) as nodes:
        assert shell(
            nodes, "id -u; ssh n2 id -u; ip link set eth0 mtu 1000; echo '10.0.0.9 x' >>/etc/hosts"
        ) == ["0", "0"]
        assert shell(nodes, "grep -c ' x' /etc/hosts || true", "n2") == ["0"]
    with backend.start(cluster("nodes: 2")) as nodes:
        script = (
            "ip link set eth0 mtu 900 || true; cat /sys/class/net/eth0/mtu; grep -c ' x' /etc/hosts || true"
        )
        assert shell(nodes, script) == ["1500", "0"]


def test_two_workers_use_one_subnet_at_once(backend):
    layout = cluster("{nodes: 2, nics: {eth0: {subnet: 10.7.0.0/24}}}")
    with opened(backend.name) as other, backend.start(layout) as first, other.start(layout) as second:
        serve(first, "n2", SINK)
        ends = address(first, 0, "eth0"), address(first, 1, "eth0")
        assert "ConnectionRefusedError" in python(second, "n1", SOURCE, *ends)
        serve(second, "n2", SINK)
        assert [python(nodes, "n1", SOURCE, *ends) for nodes in (first, second)] == ["", ""]
        assert [nodes.sent()["n1"]["eth0"] // MIB for nodes in (first, second)] == [4, 4]


def test_many_nodes_all_reach_each_other():
    """More pairs than the kernel's table of learnt neighbours holds."""
    greet = """
import socket, sys
for number in range(1, 41):
    try:
        socket.create_connection((f"n{number}", 9))
    except ConnectionRefusedError:
        print(end=".")
"""
    with opened("namespaces") as backend, backend.start(cluster("nodes: 40")) as nodes:
        argv = [nodes.python.executable, "-IS", "-c", greet]
        done = nodes.run({node.name: argv for node in nodes.cluster.nodes}, PATIENCE)
        assert set(done.values()) == {(0, b"." * 40, b"")}
