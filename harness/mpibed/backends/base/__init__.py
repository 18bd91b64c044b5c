"""What a back end is: something that turns a cluster into running nodes.

One attempt at a case goes like this:

    with backend.start(cluster) as nodes:
        nodes.put(...)                   # the case's files, each node's hardware, the target's own files
        nodes.configure(environments)    # from now on every command, and `ssh`, gets these
        command = nodes.start_script(["bash", script], sink)
        command.wait(timeout)
        nodes.sent(), nodes.fault(), nodes.get(nodes.trace)
        nodes.kill()

The other modules here are what back ends share: `agent` runs inside a node, and `agent_nodes` talks to it.

A back end knows nothing of cases or targets. Whatever goes wrong in it is a `TestbedError`. An instance
belongs to one worker (a thread or a process) and serves one cluster at a time, so it may keep things warm
between attempts; several instances may be at work in one process. Nothing that it started may outlive the
harness, even after SIGKILL.
"""

import os
import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path, PurePosixPath
from typing import ClassVar, Literal, NamedTuple

from mpibed.backends.base.agent import SYSTEM_PATH
from mpibed.cluster import Cluster
from mpibed.results.faults import FaultEvent
from mpibed.support.errors import TestbedError
from mpibed.support.extensions import Diagnosis

Stream = Literal["stdout", "stderr"]
Sink = Callable[[Stream, bytes], None]
Environment = dict[str, str]

_SET_UP_SECONDS = 120
_BASIC_TOOLS = ("bash", "cat", "gcc", "g++", "gfortran", "make", "cmake", "gdb", "ip")


class File(NamedTuple):
    data: bytes
    executable: bool = False


class Interpreter(NamedTuple):
    """The nodes' Python, which can import NumPy."""

    executable: str
    version: tuple[int, int]
    machine: str  # as `uname -m` spells it


HOST_PYTHON = Interpreter(sys.executable, sys.version_info[:2], os.uname().machine)


class NodeSystem(NamedTuple):
    """What nodes that do not see the host's files are made of. By default it is the back end's own image."""

    image: str | None = None  # a Docker image, of which only a shell may be assumed
    host_directories: tuple[Path, ...] = ()  # if any, the host's system with these, all read-only


class Completed(NamedTuple):
    status: int | None  # None if it had not ended in time
    stdout: bytes
    stderr: bytes


class RunningCommand(ABC):
    """A command that was started on a node."""

    @abstractmethod
    def wait(self, timeout: float) -> int | None:
        """Pass output to the sink until the command ends or `timeout` seconds pass. Call it again at will.

        Return the status as a shell gives it (128 + N after signal N), or None if it still runs. It returns
        once the command itself has ended and what it wrote is delivered, even if a background process keeps
        the pipes open. If the node is gone, raise `TestbedError`.
        """


class Nodes(ABC):
    """The running nodes of a cluster. Paths are as the nodes see them, and are the same on every node."""

    cluster: Cluster
    python: Interpreter
    # A fresh, empty directory shared by all nodes, private to the user that commands run as.
    root: PurePosixPath
    # The working directory and HOME. It exists and is shared: `root / "home"`, unless `start` was given one.
    home: PurePosixPath
    # What they are made of, on a back end that does not see the host's files.
    system = NodeSystem()
    # The variables that come with that, as an image's do. Every other source beats them.
    inherited: Mapping[str, str] = {}

    @property
    def trace(self) -> PurePosixPath:
        """Where jobs leave their facts. The back end creates it, writable by the nodes' user."""
        return self.root / "trace"

    @abstractmethod
    def environment(self, node: str) -> Environment:
        """Return the variables that the back end itself needs on a node.

        They include PATH (its `ssh` stand-in first, then the system's programs), HOME, and TMPDIR and
        MPIBED_SHM, which are private to the node and are removed with it.
        """

    @abstractmethod
    def configure(self, environments: Mapping[str, Environment]) -> None:
        """Set each node's whole environment, which until now was `environment(node)`.

        `start` uses it, and so does the `ssh` stand-in, in place of its caller's.
        """

    @abstractmethod
    def put(self, files: Mapping[PurePosixPath, File]) -> None:
        """Write files under `root`, and their parent directories, owned by the nodes' user."""

    @abstractmethod
    def get(self, directory: PurePosixPath) -> Path:
        """Return a host directory with the present contents of one under `root`, valid until the end."""

    @abstractmethod
    def share(self, directory: Path) -> PurePosixPath:
        """Make a host directory that does not change readable on every node, and return where it is."""

    def expose(self, paths: Iterable[Path]) -> None:  # noqa: B027
        """Let nodes that see the host's files see these too, even if they lie in the host's /tmp."""

    @abstractmethod
    def start(
        self, node: str, argv: Sequence[str], sink: Sink | None, *, stdin: bool = False
    ) -> RunningCommand:
        """Start a command in `home`. `argv[0]` is looked up on the node's PATH.

        With no sink, output goes straight to the harness's own standard output and error. With `stdin` the
        command reads the harness's standard input, and not /dev/null. With both, it gets the terminal if
        there is one, and Ctrl-C reaches it.
        """

    def start_script(self, argv: Sequence[str], sink: Sink | None, *, stdin: bool = False) -> RunningCommand:
        """Start the user's own command on the first node. `fault --when` looks at its output."""
        return self.start(self.cluster.nodes[0].name, argv, sink, stdin=stdin)

    @abstractmethod
    def kill(self) -> None:
        """Kill everything that was started, with all descendants, and return once they are gone."""

    @abstractmethod
    def sent(self) -> dict[str, dict[str, int]] | None:
        """Return the bytes sent since the start, by node and NIC; None if there are no real interfaces."""

    def workshop(self) -> AbstractContextManager["Nodes"]:
        """Return nodes with the same processor and the usual tools, for building what these nodes load."""
        return nullcontext(self)

    def killed(self) -> set[tuple[str, int]]:
        """Return the node and id of each process that SIGKILL ended, with no parent in the job to see it.

        These are the commands that `start` or `ssh` ran, and orphans. Ask before `kill`.
        """
        return set()

    def injected(self) -> list[FaultEvent]:
        """Return what came of each of the script's `fault` commands. Ask before `kill`, which heals."""
        return []

    def fault(self) -> str | None:
        """Name what has gone wrong with the nodes, such as a dead node or a full disk.

        It is asked after every attempt, before `kill`, and an answer makes the outcome `error`.
        """
        return None

    def run(self, commands: Mapping[str, Sequence[str]], timeout: float) -> dict[str, Completed]:
        """Run one short command on each of the given nodes, all at once, and collect the results."""
        deadline = time.monotonic() + timeout
        started = {node: _Collector(self, node, argv) for node, argv in commands.items()}
        return {node: collector.finish(deadline) for node, collector in started.items()}

    def set_up(self, what: str, argv: Sequence[str]) -> str:
        """Run a step on the first node, and return its output. `what` completes the words "cannot ..."."""
        first = self.cluster.nodes[0].name
        done = self.run({first: argv}, _SET_UP_SECONDS)[first]
        if done.status != 0:
            ending = f"status {done.status}" if done.status else f"no result within {_SET_UP_SECONDS} s"
            cause = done.stderr.decode(errors="replace").strip() or ending
            raise TestbedError(f"cannot {what} on {first}: {cause}")
        return done.stdout.decode(errors="replace")


class _Collector:
    def __init__(self, nodes: Nodes, node: str, argv: Sequence[str]) -> None:
        self._output = {"stdout": bytearray(), "stderr": bytearray()}
        self._command = nodes.start(node, argv, lambda stream, data: self._output[stream].extend(data))

    def finish(self, deadline: float) -> Completed:
        status = self._command.wait(max(0, deadline - time.monotonic()))
        return Completed(status, bytes(self._output["stdout"]), bytes(self._output["stderr"]))


class Backend(ABC):
    """A way to make nodes. Creating one is cheap and cannot fail."""

    name: ClassVar[str]  # that of its module
    # `auto` tries the lowest first. By default a back end comes after the built-in ones.
    auto_order: ClassVar[int] = 100
    # Nodes have host names and interfaces of their own, as real releases need when there are several.
    real_network: ClassVar[bool]
    # Nodes see the host's files at their own paths, and so can use its programs and environment.
    host_files: ClassVar[bool]
    # Set by `unavailable` if what it needs is there but fails, which `auto` then tells the user of.
    found = False
    # Whether it has a confined mode, and whether `Backends` has asked for that. Confined nodes change no file
    # of the host's, read only the system and what was shared or exposed, and reach none of its sockets.
    can_confine: ClassVar[bool] = False
    confined = False

    def unavailable(self) -> str | None:
        """Say why it does not work on this machine and how to get it. It is asked once per instance."""
        return None

    def refusal(self, cluster: Cluster) -> str | None:
        """Say why it cannot make this cluster. `auto` then moves on; otherwise the run is skipped."""
        return None

    @abstractmethod
    def start(self, cluster: Cluster, home: Path | None = None) -> AbstractContextManager[Nodes]:
        """Start the nodes. Leaving the context kills everything and removes `root`.

        `home` is the user's own directory to work in, for `exec`. A back end without `host_files` copies
        it in, and back at the end.
        """

    def made_of(self, system: NodeSystem) -> "Backend":
        """Return the back end that makes nodes of that system. It is closed with this one."""
        return self

    def run_online(self, script: str) -> bytes:
        """Run a shell script on the system that nodes are made of, but with a network. Return its output."""
        raise TestbedError(f"the back end {self.name} has no system of its own")

    def doctor(self) -> Diagnosis:
        """Say whether it works, for `mpibed doctor`. This must pull and build nothing."""
        problem = self.unavailable()
        uses = "every target" if self.real_network else "the Python runtime, and real releases on one node"
        return Diagnosis(self.name, not problem, problem or f"runs {uses}")

    def clean(self, keep_caches: bool) -> Iterable[str]:
        """Remove what killed runs left, and unless `keep_caches` its caches. Name each thing removed."""
        return []

    def close(self) -> None:  # noqa: B027
        """Release whatever was kept warm."""


def host_path() -> str:
    """Return PATH for nodes that see the host's files: the system's directories, and none of the user's own.

    Only if the system lacks a basic tool is the user's directory with that tool added, at the end.
    """
    system = f"/opt/homebrew/bin:{SYSTEM_PATH}" if sys.platform == "darwin" else SYSTEM_PATH
    return _with_basic_tools(system, os.environ.get("PATH", ""))


@cache
def _with_basic_tools(system: str, users: str) -> str:
    borrowed = [
        shutil.which(name, path=users) for name in _BASIC_TOOLS if not shutil.which(name, path=system)
    ]
    directories = [os.path.dirname(os.path.abspath(tool)) for tool in borrowed if tool]
    return ":".join(dict.fromkeys([system, *directories]))


def write_files(files: Mapping[PurePosixPath, File]) -> None:
    """Do the work of `Nodes.put` for a back end whose `root` is a directory of the host."""
    try:
        for parent in {os.path.dirname(path) for path in files}:
            os.makedirs(parent, exist_ok=True)
        for path, file in files.items():
            with open(path, "wb") as stream:
                stream.write(file.data)
                if file.executable:
                    os.fchmod(stream.fileno(), 0o755)
    except OSError as error:
        raise TestbedError(f"cannot write the run's files: {error}") from None
