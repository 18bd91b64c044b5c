"""A program that runs without mpirun: a job of one rank, which is its own server and launcher.

Its first request, such as a spawn, gets it a real launcher and daemon. From then on it is their rank 0.
"""

import fcntl
import os
from typing import TYPE_CHECKING, Any, NoReturn

from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.launch import endings
from mpibed_runtime.launch.hangs import inspection
from mpibed_runtime.launch.hangs.report import DEADLOCK_HEADLINE, TIME_LIMIT_HEADLINE, ThreadState, draw
from mpibed_runtime.launch.processes import DESCRIBE_SIGNAL
from mpibed_runtime.launch.session import new_session_path, remove_tree
from mpibed_runtime.launch.streams import say
from mpibed_runtime.mca.help import Console, framed
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.client import CPUSET, LOCALITY, Client, flush_streams, new_identity
from mpibed_runtime.pmix.wire import Message
from mpibed_runtime.rank.catalogue import warn_of_unmodelled
from mpibed_runtime.rank.watcher import record_stack
from mpibed_runtime.series import series_of
from mpibed_runtime.topology import Topology
from mpibed_runtime.topology.node import Node
from mpibed_runtime.trace import Trace, add_milestone, new_job_name

if TYPE_CHECKING:
    from mpibed_runtime.rank.adoption import Dvm


def start_singleton(node: Node, topology: Topology) -> Client:
    name = new_job_name()
    trace = Trace(os.environ, name, "singleton")
    trace.began(singleton=True)
    trace.launcher(node.name)
    add_milestone(os.environ, node.name)
    trace.fact("host", node.name, 0)
    trace.fact("cpus", sorted(topology.cpus), 0)
    variables = Variables(os.environ, series_of(os.environ), Console(node.name))
    variables.record(trace)
    warn_of_unmodelled(variables.undeclared(), {})
    identity = new_identity()
    server = _OwnServer(node.name, trace, name, identity)
    layout = {
        "hosts": [node.name],
        "node_of": bytes(4),  # an array of one 32-bit index: rank 0 is on node 0
        "first_ranks": [0],
        "supplied": {CPUSET: {0: None}, LOCALITY: {0: None}},
    }
    job = identity | {
        "name": name,
        "singleton": True,
        "session": server.directory,
        "shm_dir": server.directory,
        "layout": layout,
        "nodes": 1,
        "world": (0, 1),
        "parent_port": None,
        "local_peers": [0],
        "app_of": [0],
        "universe_size": 1,
        "oversubscribed": False,
    }
    server.client = Client(server, 0, job)
    return server.client


def _open_requests(directory: str) -> int | None:
    """Open the pipe of `mpibed-show-ranks`, and have the kernel send a signal when a request arrives in it.

    A singleton has no mpirun to watch the pipe, and a program that is busy would never read it.
    """
    if not hasattr(fcntl, "F_SETSIG"):  # Linux alone has it
        return None
    requests = inspection.open_requests(directory)
    fcntl.fcntl(requests, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(requests, fcntl.F_SETSIG, DESCRIBE_SIGNAL)
    fcntl.fcntl(requests, fcntl.F_SETFL, os.O_ASYNC)
    return requests


class _OwnServer:
    """Takes the place of the connection to a daemon, and answers each message at once."""

    client: Client

    def __init__(self, host: str, trace: Trace, name: str, identity: dict[str, Any]) -> None:
        self._host = host
        self._trace = trace
        self._name = name
        self._identity = identity
        self._pid = os.getpid()
        self._finalized = False
        self._answers: list[Message] = []
        self._commit: Message = ()  # the last one, for a daemon that comes later
        self._dvm: Dvm | None = None
        self.directory = new_session_path(os.environ)
        os.mkdir(self.directory, 0o700)
        self._requests = _open_requests(self.directory)

    def fileno(self) -> int | None:
        return self._dvm.connection.fileno() if self._dvm else None

    def send(self, message: Message) -> None:
        if message[0] == "request" and not self._dvm:
            self._get_adopted()
        if self._dvm:
            self._forward(self._dvm, message)
        else:
            self._answer(message)

    def _get_adopted(self) -> None:
        from mpibed_runtime.rank.adoption import Dvm

        dvm = self._dvm = Dvm(self._name, self._identity)
        dvm.connection.on_lost = lambda: self._exit(dvm.wait() or 1)
        dvm.connection.send(("hello", 0, self._pid))
        dvm.connection.send(self._commit)
        PROGRESS.add_reader(dvm.connection.fileno(), self.client.poll)
        if self._requests is not None:  # the launcher has a pipe of its own
            os.close(self._requests)
            self._requests = None

    def _forward(self, dvm: "Dvm", message: Message) -> None:
        match message:
            case ("ended", status):
                dvm.connection.send(("exited", self._pid, status))
                if failure := dvm.wait():
                    self._exit(failure)
                self._close(0)
            case ("abort", _, _):
                dvm.connection.send(message)
                self._exit(dvm.wait())
            case _:
                dvm.connection.send(message)

    def _answer(self, message: Message) -> None:
        match message:
            case ("commit", _):
                self._commit = message
            case ("fence", _):
                self._answers.append(("fenced", {}))
            case ("finalize",):
                self._finalized = True
                self._answers.append(("answer", {}))
            case ("reopen",):
                self._finalized = False
                self._answers.append(("reopened", self.directory))
            case ("ended", status):
                self._close(status if self._finalized else 1)
            case ("help", _, text):
                say(framed(text))
            case ("abort", status, reason):
                self._end(endings.aborted(0, status, reason))
            case ("blocked", (sent, received), _, calls) if sent == received:
                # With no peer and nothing in flight, nobody is left to wake this rank.
                record_stack()
                self._end(endings.Ending(endings.DEADLOCK_STATUS, self._record(DEADLOCK_HEADLINE, calls)))
            case ("described", calls) if self._requests is not None:
                say(framed(self._record(TIME_LIMIT_HEADLINE, calls)))
                os.close(self._requests)
                self._requests = None

    def receive(self, block: bool) -> list[Message]:
        if self._dvm:
            return self._dvm.connection.receive(block)
        answers, self._answers = self._answers, []
        return answers

    def _record(self, headline: str, calls: list[tuple[Any, ...]]) -> str:
        report = draw(headline, {0: list(map(ThreadState.from_plain, calls))}, {}, lambda _: self._host)
        self._trace.hang(report)
        return report

    def _end(self, ending: endings.Ending) -> None:
        flush_streams()
        say(framed(ending.text))
        self._exit(ending.status)

    def _exit(self, status: int) -> NoReturn:
        flush_streams()
        self._close(status or 1)
        os._exit(status)

    def _close(self, status: int) -> None:
        if os.getpid() == self._pid:  # a child that the program forked must not end its parent's job
            self._trace.ended(status)
            add_milestone(os.environ, self._host)
            remove_tree(self.directory)
