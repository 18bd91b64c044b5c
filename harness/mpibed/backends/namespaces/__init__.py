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
from typing import NamedTuple

from mpibed.backends.base import HOST_PYTHON, Backend, File, Nodes, agent, agent_nodes, host_path, write_files
from mpibed.backends.base.link import AgentLink, Links
from mpibed.cluster import Cluster, resolve
from mpibed.cluster.spec import ClusterSpec
from mpibed.support.errors import Skip, TestbedError

_HUB = "import sys; sys.path.append(sys.argv[1]); from agent.hub import main; main()"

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


class _Hub(NamedTuple):
    process: "subprocess.Popen[bytes]"
    links: Links

    @property
    def view(self) -> Path:
        """Where the host sees the directory that the nodes share."""
        return Path(f"/proc/{self.process.pid}/root")

    def tell(self, message: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # if the hub has died, the wait for its answer reports that
            os.write(self.process.stdin.fileno(), f"{json.dumps(message)}\n".encode())

    def show(self, paths: list[Path]) -> None:
        """Let confined nodes read these."""
        assert self.process.stdout
        for path in paths:
            if Path.home().resolve().is_relative_to(path.resolve()):
                raise TestbedError(
                    f"confined nodes would need {path}, which holds all of your home directory"
                )
        self.tell([str(path.absolute()) for path in paths])
        if problem := json.loads(self.process.stdout.readline() or '"the nodes have died"'):
            raise TestbedError(f"cannot confine the nodes: {problem}")


@contextmanager
def _run_hub(cluster: Cluster, *, private_tmp: bool, confined: bool) -> Iterator[_Hub]:
    plan = agent_nodes.describe(cluster) | {"private_tmp": private_tmp, "confined": confined}
    # Every agent has the hub's environment, and a confined job must not find the user's there.
    inherited = {
        name: value for name, value in os.environ.items() if not confined or name == "LD_LIBRARY_PATH"
    }
    with ExitStack() as stack:
        try:
            pairs = [[stack.enter_context(end) for end in socket.socketpair()] for _ in cluster.nodes]
            theirs = [pair[1].fileno() for pair in pairs]
            process = subprocess.Popen(
                [sys.executable, "-IS", "-c", _HUB, str(Path(agent.__file__).parent.parent)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=theirs,
                cwd="/",
                env={**inherited, "PATH": _search_path()},
                start_new_session=True,  # Ctrl-C is for the harness, which then ends things in order
            )
        except OSError as error:
            raise TestbedError(f"cannot start the nodes: {error}") from None
        stack.enter_context(process)  # leaving closes its input, and waits until every node is gone
        for pair in pairs:
            pair[1].close()
        names = [node.name for node in cluster.nodes]
        hub = _Hub(process, Links(AgentLink(name, pair[0]) for name, pair in zip(names, pairs, strict=True)))
        hub.tell({**plan, "connections": theirs, "storage": agent_nodes.STORAGE_BYTES})
        hub.links.collect(names)
        yield hub


class _NamespaceNodes(agent_nodes.AgentNodes):
    python = HOST_PYTHON

    def __init__(self, cluster: Cluster, hub: _Hub, home: Path | None, confined: bool) -> None:
        self._hub = hub
        self._confined = confined
        self._private_tmp = home is None
        self.system_path = host_path()
        super().__init__(cluster, hub.links, PurePosixPath(home.absolute()) if home else None)
        self.expose(map(Path, [sys.base_prefix, sys.prefix, sys.executable, *self.system_path.split(":")]))

    def put(self, files: Mapping[PurePosixPath, File]) -> None:
        write_files({PurePosixPath(self.get(path)): file for path, file in files.items()})

    def get(self, directory: PurePosixPath) -> Path:
        return self._hub.view / directory.relative_to("/")

    def share(self, directory: Path) -> PurePosixPath:
        if problem := _hidden(directory):
            raise TestbedError(problem)
        self.expose([directory])
        return PurePosixPath(directory.absolute())

    def expose(self, paths: Iterable[Path]) -> None:
        """Link into each node's own /tmp the top-level entries of the host's that hold these paths."""
        paths = list(paths)
        if self._confined:
            self._hub.show(paths)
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
    can_confine = True

    def unavailable(self) -> str | None:
        if platform.system() != "Linux":
            return "it needs Linux. Use the back end docker"
        if not shutil.which("ip", path=_search_path()):
            return "the program `ip` is missing. Install the package iproute2"
        if problem := _hidden(sys.prefix, sys.base_prefix, Path(agent.__file__).parent):
            return problem
        try:
            # Try a whole node. Some systems grant the namespaces, and then refuse a mount or a device.
            with _run_hub(resolve(ClusterSpec()), private_tmp=True, confined=self.confined):
                return None
        except Skip as lacking:
            return str(lacking)
        except TestbedError as error:
            return f"{str(error).removeprefix('on node n1: ')}. {how_to_allow()}"

    @contextmanager
    def start(self, cluster: Cluster, home: Path | None = None) -> Iterator[Nodes]:
        assert not (home and self.confined)
        # `exec` is the user's own shell, and so has the user's /tmp.
        with _run_hub(cluster, private_tmp=home is None, confined=self.confined) as hub:
            running = _NamespaceNodes(cluster, hub, home, self.confined)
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
