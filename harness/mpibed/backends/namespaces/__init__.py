"""The `namespaces` back end: nodes made of Linux namespaces, with no root and no daemon.

`mpibed.backends.base.agent.hub` builds the cluster. This side starts it and holds its standard input open.
"""

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from mpibed.backends.base import HOST_PYTHON, Backend, File, Nodes, agent, agent_nodes, host_path, write_files
from mpibed.backends.base.agent.wire import Message
from mpibed.backends.base.link import AgentLink, Links
from mpibed.cluster import Cluster
from mpibed.support.errors import TestbedError

_HUB = "import sys; sys.path.append(sys.argv[1]); from agent.hub import main; main()"
_PROBE_NIC = {"name": "eth0", "mac": "02:00:00:00:00:01", "address": "10.0.0.1", "prefix": 24, "link": 0}
_PROBE = {
    "nodes": [{"name": "n1", "address": "10.0.0.1", "nics": [_PROBE_NIC]}],
    "root": False,
    "private_tmp": True,
}

# Each setting, the value that forbids, and one that allows.
_SETTINGS = (
    ("user.max_user_namespaces", "0", "15000"),
    ("user.max_net_namespaces", "0", "15000"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
)
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv")


def _search_path() -> str:
    """Return the user's PATH and then the system's, since `ip` is often not on the first."""
    directories = f"{os.environ.get('PATH', '')}:{agent.SYSTEM_PATH}".split(":")
    return ":".join(dict.fromkeys(each for each in directories if each.startswith("/")))


def _hidden(*directories: str | Path) -> str | None:
    """Name a directory that a node's own mounts hide. Jobs would fail, which might pass for the symptom."""
    for directory in directories:
        path = Path(directory).resolve()
        covered = any(map(path.is_relative_to, (agent.SHM, "/run")))
        if covered and not any(map(path.is_relative_to, agent.KEPT_IN_RUN)):
            return f"the nodes have their own {agent.SHM} and /run, and cannot see {path}. Move it elsewhere"
    return None


@contextmanager
def _run_hub(plan: Message) -> Iterator[tuple[Links, Path]]:
    """Start a cluster. Yield its links, and where the host sees the nodes' `/`."""
    with ExitStack() as stack:
        try:
            pairs = [[stack.enter_context(end) for end in socket.socketpair()] for _ in plan["nodes"]]
            theirs = [pair[1].fileno() for pair in pairs]
            hub = subprocess.Popen(
                [sys.executable, "-IS", "-c", _HUB, str(Path(agent.__file__).parent.parent)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=theirs,
                cwd="/",
                env={**os.environ, "PATH": _search_path()},
                start_new_session=True,  # Ctrl-C is for the harness, which then ends things in order
            )
        except OSError as error:
            raise TestbedError(f"cannot start the nodes: {error}") from None
        stack.enter_context(hub)  # leaving closes its input, and waits until every node is gone
        for pair in pairs:
            pair[1].close()
        assert hub.stdin
        line = json.dumps({**plan, "connections": theirs, "storage": agent_nodes.STORAGE_BYTES})
        with suppress(BrokenPipeError):  # if the hub has died, `collect` below reports it
            os.write(hub.stdin.fileno(), f"{line}\n".encode())
        names = [node["name"] for node in plan["nodes"]]
        links = Links(AgentLink(name, pair[0]) for name, pair in zip(names, pairs, strict=True))
        links.collect(names)
        yield links, Path(f"/proc/{hub.pid}/root")


class _NamespaceNodes(agent_nodes.AgentNodes):
    python = HOST_PYTHON

    def __init__(self, cluster: Cluster, links: Links, view: Path, home: Path | None) -> None:
        self._view = view
        self._private_tmp = home is None
        self.system_path = host_path()
        super().__init__(cluster, links, PurePosixPath(home.absolute()) if home else None)
        self.expose(map(Path, [sys.executable, sys.base_prefix, *self.system_path.split(":")]))

    def put(self, files: Mapping[PurePosixPath, File]) -> None:
        write_files({PurePosixPath(self.get(path)): file for path, file in files.items()})

    def get(self, directory: PurePosixPath) -> Path:
        return self._view / directory.relative_to("/")

    def share(self, directory: Path) -> PurePosixPath:
        if problem := _hidden(directory):
            raise TestbedError(problem)
        self.expose([directory])
        return PurePosixPath(directory.absolute())

    def expose(self, paths: Iterable[Path]) -> None:
        """Link into each node's own /tmp the top-level entries of the host's that hold these paths."""
        spellings = {each for path in paths for each in (path.absolute(), Path(os.path.realpath(path)))}
        entries = {
            str(Path(private, path.relative_to(private).parts[0]))
            for path in spellings
            for private in agent.PRIVATE
            if Path(private) in path.parents
        }
        if self._private_tmp and (existing := sorted(filter(os.path.lexists, entries))):
            self.links.ask_all("expose", paths=existing)


class NamespacesBackend(Backend):
    name = "namespaces"
    auto_order = 10
    real_network = True
    host_files = True

    def unavailable(self) -> str | None:
        if platform.system() != "Linux":
            return "it needs Linux. Use the back end docker"
        if not shutil.which("ip", path=_search_path()):
            return "the program `ip` is missing. Install the package iproute2"
        if problem := _hidden(sys.prefix, sys.base_prefix, Path(agent.__file__).parent):
            return problem
        try:
            # Try a whole node. Some systems grant the namespaces, and then refuse a mount or a device.
            with _run_hub(_PROBE):
                return None
        except TestbedError as error:
            return f"{str(error).removeprefix('on node n1: ')}. {how_to_allow()}"

    @contextmanager
    def start(self, cluster: Cluster, home: Path | None = None) -> Iterator[Nodes]:
        # `exec` is the user's own shell, and so has the user's /tmp.
        with _run_hub(agent_nodes.describe(cluster) | {"private_tmp": home is None}) as (links, view):
            running = _NamespaceNodes(cluster, links, view, home)
            try:
                yield running
            finally:
                running.release()


def how_to_allow(root: Path = Path("/")) -> str:
    """Find out why this system forbids user namespaces, and say how to allow them."""
    for name, forbids, allows in _SETTINGS:
        setting = root.joinpath("proc/sys", *name.split("."))
        if setting.exists() and setting.read_text().strip() == forbids:
            return f"This system sets {name}={forbids}. To allow namespaces: sudo sysctl -w {name}={allows}"
    if any((root / mark).exists() for mark in _CONTAINER_MARKS):
        return (
            "This is a container. Start it with --security-opt seccomp=unconfined --security-opt "
            "apparmor=unconfined --security-opt systempaths=unconfined, or use another back end"
        )
    return (
        "It needs a kernel with user namespaces, veth and bridge, and no security policy against them. "
        "Otherwise use the back end docker"
    )


BACKEND = NamespacesBackend
