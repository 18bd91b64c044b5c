"""mpirun, from an allocation to an exit status: start the daemons, place the ranks, watch them, and end."""

import os
import signal
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from mpibed_runtime.launch import agent, endings, environment
from mpibed_runtime.launch.hangs import inspection
from mpibed_runtime.mca.help import HelpError, framed
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.loop import Link, Loop
from mpibed_runtime.pmix.wire import Message
from mpibed_runtime.topology import Topology
from mpibed_runtime.trace import Trace

from .agent import DaemonLink, DaemonProcess
from .endings import Ending
from .job import Job
from .options import Options
from .output import Writer, say
from .plan import Plan
from .processes import FORWARDED_SIGNALS, allow_descriptors
from .rmaps import JobMap
from .session import Session
from .stdin import InputForwarder

AGGREGATE_HELP = Parameter(
    "orte_base_help_aggregate",
    True,
    "Show each help message once, however many ranks send it",
    synonyms=("prte_base_help_aggregate", "opal_base_help_aggregate"),
)

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_TO_DESCRIBE = 1.5
_SECONDS_TO_END = 5
_MAX_SECONDS_OF_SAMPLE = 1


class Request(NamedTuple):
    """A job to run. `place` is given each host's topology."""

    name: str
    hosts: list[str]
    local_host: str | None  # which of `hosts` is mpirun's own node
    timeout: int | None
    place: Callable[[dict[str, Topology]], JobMap]
    local_daemon: DaemonProcess
    daemon_options: list[str]  # for the command line of each daemon on another node
    review: Message  # asks a daemon, which has the components loaded, about variables that mpirun lacks


class Launcher:
    def __init__(self, options: Options, variables: Variables, trace: Trace) -> None:
        self._options = options
        self._variables = variables
        self._trace = trace
        self._loop = Loop()
        self._writer = Writer(options, variables.series.launch)
        self._links: dict[str, DaemonLink] = {}
        self._names: dict[str, str] = {}
        self._topologies: dict[str, Topology] = {}
        self._decoded: dict[str, Topology] = {}
        self._node_of: dict[str, int] = {}
        self._job: Job | None = None
        self._stdin: InputForwarder | None = None
        self._help: Counter[str] = Counter()
        self._ending: Ending | None = None  # one that does not come from a rank
        self._lost: DaemonLink | None = None
        self._timed_out = False
        self._asked = False
        self._closing = False

    def run(self, request: Request) -> int:
        """Run a job to its end, and return mpirun's exit status."""
        session = None
        try:
            self._start_daemons(request)
            self._watch_signals_and_time(request.timeout)
            session = Session(os.environ)
            requests = inspection.open_requests(session.directory)
            self._wait(lambda: len(self._topologies) == len(self._links))
            if not self._interrupted():
                job = self._launch(request)
                self._loop.on_readable(requests, partial(self._on_asked, requests))
                self._supervise(job, requests)
        except OSError as error:
            self._fault(f"mpirun failed: {error}")
        finally:
            ending = self._reason(request)
            self._end_daemons()
            if session:
                session.close()
        return self._report(ending or self._lost_daemon())

    def _start_daemons(self, request: Request) -> None:
        if not allow_descriptors(2 * len(request.hosts)):
            text = f"The limit on open files is too low for {len(request.hosts)} nodes. See `ulimit -n`."
            raise HelpError("sys-limit-files", text)
        command = [] if request.hosts == [request.local_host] else agent.agent_command(self._variables)
        if not request.local_host:
            request.local_daemon.kill()
        for host in request.hosts:
            process = request.local_daemon
            if host != request.local_host:
                process = DaemonProcess(partial(agent.start_remote, command, host, request.daemon_options))
            self._links[host] = DaemonLink(self._loop, host, process, self._on_message, self._on_lost)
            self._links[host].send(("setup", request.name, environment.forwarded(os.environ)))

    def _watch_signals_and_time(self, timeout: int | None) -> None:
        heeded = [each for each in _ENDING_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
        self._loop.on_signals([*heeded, *FORWARDED_SIGNALS, signal.SIGCHLD], self._on_signal)
        if timeout:
            self._loop.after(timeout, lambda: setattr(self, "_timed_out", True))
            self._loop.after(timeout - min(_MAX_SECONDS_OF_SAMPLE, timeout / 4), self._sample)

    def _sample(self) -> None:
        if self._job:
            self._job.broadcast(("sample",))

    def _launch(self, request: Request) -> Job:
        plan = Plan(
            self._options, self._variables, request.place(self._topologies), self._names, self._topologies
        )
        links: list[Link] = [self._links[host] for host in plan.hosts]
        self._node_of = {host: index for index, host in enumerate(plan.hosts)}
        self._job = Job(plan, links, self._trace, self._on_help)
        for link, message in zip(links, plan.messages(request.name), strict=True):
            link.send(message)
        links[0].send(request.review)
        self._stdin = InputForwarder(
            self._loop, [links[node] for node in {plan.node_of[r] for r in plan.readers}]
        )
        return self._job

    def _supervise(self, job: Job, requests: int) -> None:
        def settled() -> bool:
            return not job.busy_nodes or bool(job.detector.stuck)

        self._wait(lambda: settled() or job.ending or self._asked)
        if self._asked:
            self._show_ranks(job)
            self._loop.close(requests)
            self._wait(lambda: settled() or job.ending)
        if job.ending:
            self._wait(settled, job.ending.patience)
        elif job.detector.stuck:
            job.end_deadlock()
        elif self._timed_out:
            job.ask_whether_moving()
            self._loop.run_until(job.all_compared, _SECONDS_TO_DESCRIBE)
            self._show_ranks(job)

    def _show_ranks(self, job: Job) -> None:
        job.ask_where()
        self._loop.run_until(job.all_described, _SECONDS_TO_DESCRIBE)
        job.show_where()

    def _wait(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        self._loop.run_until(lambda: condition() or self._interrupted(), seconds)

    def _interrupted(self) -> bool:
        return bool(self._ending or self._lost or self._timed_out)

    def _reason(self, request: Request) -> Ending | None:
        """Say why the job ends. A lost daemon is described later, when its exit status is known."""
        if self._lost:
            return None
        if self._timed_out and request.timeout and not (self._job and self._job.ending):
            if not self._job:
                self._trace.hang("The time limit passed before every daemon had reported back.")
            return endings.timed_out(request.timeout, self._variables.series.launch.timeout_status)
        return self._ending or (self._job.ending if self._job else None)

    def _on_message(self, link: DaemonLink, message: Message) -> None:
        match message:
            case ("output", rank, fd, data):
                self._on_output(rank, fd, data)
            case ("ready", name, encoded):
                if encoded not in self._decoded:
                    self._decoded[encoded] = Topology.decode(encoded)
                self._names[link.host], self._topologies[link.host] = name, self._decoded[encoded]
            case ("refused", text, status):
                self._ending = self._ending or Ending(status, text)
            case ("fault", cause):
                self._fault(cause)
            case ("stdin-taken",) if self._stdin:
                self._stdin.resume()
            case _ if self._job and link.host in self._node_of:
                self._job.handle(self._node_of[link.host], message)

    def _on_output(self, rank: int, fd: int, data: bytes) -> None:
        try:
            self._writer.write(rank, fd, data)
        except BrokenPipeError:  # as after `| head`
            self._ending = self._ending or Ending(128 + signal.SIGPIPE, "")
        except OSError as error:
            self._fault(f"mpirun could not write the ranks' output: {error.strerror}")

    def _on_help(self, topic: str, text: str) -> None:
        if not self._help[topic] or not self._variables.get(AGGREGATE_HELP):
            say(framed(text))
        self._help[topic] += 1

    def _on_lost(self, link: DaemonLink) -> None:
        if not self._interrupted() and not self._closing:
            self._lost = link

    def _on_asked(self, requests: int) -> None:
        self._loop.on_readable(requests, None)
        self._asked = True

    def _on_signal(self, number: int) -> None:
        if number in _ENDING_SIGNALS:
            self._ending = self._ending or endings.interrupted(number)
        elif number in FORWARDED_SIGNALS and self._job:
            self._job.broadcast(("signal", number))

    def _fault(self, cause: str) -> None:
        if not self._ending:
            self._ending = endings.fault(cause)
            self._trace.fault(cause)

    def _end_daemons(self) -> None:
        self._closing = True
        links = list(self._links.values())
        for link in links:
            link.send(("end",))
        # An agent that has not got through has started nothing, and might never answer.
        awaited = [link for link in links if link.greeted or not link.open]
        self._loop.run_until(
            lambda: all(not link.open and link.process.reaped() for link in awaited), _SECONDS_TO_END
        )
        for link in links:
            link.process.kill()

    def _lost_daemon(self) -> Ending | None:
        if self._lost is None:
            return None
        host, status = self._lost.host, self._lost.process.status or 0
        killed = status in (-signal.SIGKILL, 128 + signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGTERM)
        if host not in self._topologies and not killed:
            return endings.no_daemon(host, status)
        self._ending = None
        self._fault(
            f"mpirun has lost communication with the daemon on {host} ({endings.how_it_ended(status)})"
        )
        return self._ending

    def _report(self, ending: Ending | None) -> int:
        for topic, count in self._help.items():
            if count > 1 and self._variables.get(AGGREGATE_HELP):
                have = "process has" if count == 2 else "processes have"
                self._variables.console.line(f"{count - 1} more {have} sent help message {topic}")
        if ending and ending.text and not self._options.quiet:
            say(framed(ending.text))
        return ending.status if ending else 0
