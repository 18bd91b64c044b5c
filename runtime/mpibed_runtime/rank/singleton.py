"""A program that runs without mpirun: a job of one rank, which is its own server and launcher."""

import fcntl
import os
from typing import Any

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
from mpibed_runtime.series import series_of
from mpibed_runtime.topology import Topology
from mpibed_runtime.topology.node import Node
from mpibed_runtime.trace import Trace, add_milestone, new_job_name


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
    server = _OwnServer(node.name, trace)
    job = new_identity() | {
        "name": name,
        "singleton": True,
        "session": server.directory,
        "shm_dir": server.directory,
        "hosts": [node.name],
        "node_of": bytes(4),  # an array of one 32-bit index: rank 0 is on node 0
        "local_peers": [0],
        "app_of": [0],
        "universe_size": 1,
        "oversubscribed": False,
        "supplied": {CPUSET: [None], LOCALITY: [None]},
    }
    return Client(server, 0, job)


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

    def __init__(self, host: str, trace: Trace) -> None:
        self._host = host
        self._trace = trace
        self._pid = os.getpid()
        self._finalized = False
        self._answers: list[Message] = []
        self.directory = new_session_path(os.environ)
        os.mkdir(self.directory, 0o700)
        self._requests = _open_requests(self.directory)

    def fileno(self) -> None:
        return None

    def send(self, message: Message) -> None:
        match message:
            case ("fence", _):
                self._answers.append(("fenced", {}))
            case ("finalize",):
                self._finalized = True
                self._answers.append(("answer", {}))
            case ("ended", status):
                self._close(status if self._finalized else 1)
            case ("help", _, text):
                say(framed(text))
            case ("abort", status, reason):
                self._end(endings.aborted(0, status, reason))
            case ("blocked", (sent, received), _, calls) if sent == received:
                # With no peer and nothing in flight, nobody is left to wake this rank.
                self._end(endings.Ending(endings.DEADLOCK_STATUS, self._record(DEADLOCK_HEADLINE, calls)))
            case ("described", calls) if self._requests is not None:
                say(framed(self._record(TIME_LIMIT_HEADLINE, calls)))
                os.close(self._requests)
                self._requests = None

    def receive(self, block: bool) -> list[Message]:
        answers, self._answers = self._answers, []
        return answers

    def _record(self, headline: str, calls: list[tuple[Any, ...]]) -> str:
        report = draw(headline, {0: list(map(ThreadState.from_plain, calls))}, {}, lambda _: self._host)
        self._trace.hang(report)
        return report

    def _end(self, ending: endings.Ending) -> None:
        flush_streams()
        say(framed(ending.text))
        self._close(ending.status or 1)
        os._exit(ending.status)

    def _close(self, status: int) -> None:
        if os.getpid() == self._pid:  # a child that the program forked must not end its parent's job
            self._trace.ended(status)
            add_milestone(os.environ, self._host)
            remove_tree(self.directory)
