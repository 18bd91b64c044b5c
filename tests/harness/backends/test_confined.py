"""Confined nodes keep a stranger's script away from the user's files and sockets."""

import socket
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from mpibed import Testbed
from mpibed.backends import Backends
from mpibed.support.errors import Skip, TestbedError
from tests.harness.backends.availability import need
from tests.harness.backends.driving import cluster, shell

HELLO = "from mpi4py import MPI; print(MPI.COMM_WORLD.allreduce(1))"
CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


@pytest.fixture
def backends():
    need("namespaces")
    with closing(Backends("namespaces", confined=True)) as backends:
        yield backends


@pytest.fixture
def own(monkeypatch):
    """A home directory with a file and a socket. It is not in /tmp, which nodes never see."""
    with TemporaryDirectory(dir=Path(__file__).parent) as name, socket.socket(socket.AF_UNIX) as server:
        home = Path(name)
        (home / "shared").mkdir()
        for path in ("diary", "shared/library"):
            (home / path).write_text("text\n")
        monkeypatch.chdir(home)
        server.bind("socket")
        server.listen()
        yield home


def test_a_job_runs(backends):
    with Testbed({"nodes": 2}, backend=backends) as bed:
        result = bed.run("mpirun --host n1,n2 python a.py && fault link-down n2", files={"a.py": HELLO})
    assert (result.exit, result.stdout, result.stderr) == (0, "2\n2\n", "")


@pytest.mark.parametrize("user", ["{}", "user: root"])
def test_nodes_read_only_what_is_shared_and_write_nothing(backends, own, user, monkeypatch):
    monkeypatch.setenv("A_PASSWORD", "hunter2")
    with backends.choose(lambda _: None).start(cluster(user)) as nodes:
        shared = nodes.share(own / "shared")
        assert shell(nodes, f"cat {shared}/library; ls {own}") == ["text", "shared"]
        refused = [
            f"cat {own}/diary",
            f"touch {shared}/library",
            f"mount -o remount,bind,rw {shared}",
            f"touch {own}/new",
            f"{nodes.python.executable} -c '{CONNECT}' {own}/socket",
            "test -w /usr/bin -o -w /proc/sys/kernel/core_pattern -o -e /etc/shadow",
            "grep -a hunter2 /proc/[0-9]*/environ",
        ]
        assert (
            shell(nodes, "".join(f"! {each} || echo {index}\n" for index, each in enumerate(refused))) == []
        )
        # Nor may a link make the harness read or write for the job.
        shell(nodes, f"ln -s {own}/diary link; touch real; ln -s real near; cat near")
        with pytest.raises(OSError, match="symbolic links"):
            (nodes.get(nodes.home) / "link").read_text()


def test_the_whole_home_is_never_shown(backends, own, monkeypatch):
    monkeypatch.setenv("HOME", str(own))
    with (
        backends.choose(lambda _: None).start(cluster("{}")) as nodes,
        pytest.raises(TestbedError, match="home"),
    ):
        nodes.share(own.parent)


@pytest.mark.parametrize(("backend", "nodes"), [("local", {}), ("docker", {"user": "root"})])
def test_what_cannot_be_confined_is_refused(backend, nodes):
    with closing(Backends(backend, confined=True)) as backends, pytest.raises(Skip, match="cannot confine"):
        Testbed(nodes, backend=backends).run("true")
