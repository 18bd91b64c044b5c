"""mpirun, from an allocation to an exit status: start the daemons, place the ranks, watch them, and end."""

import os
import signal
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.launch import agent, endings, environment
from mpibed_runtime.launch.hangs import inspection
from mpibed_runtime.mca.help import HelpError, framed
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.loop import Loop
from mpibed_runtime.pmix.wire import Message, encode, write_all
from mpibed_runtime.topology import Topology
from mpibed_runtime.trace import Trace

from .agent import DaemonLink, DaemonProcess
from .endings import Ending
from .job import RunningJob, Universe
from .options import Options
from .plan import LaunchPlan, Layout
from .processes import FORWARDED_SIGNALS, allow_descriptors
from .rmaps import JobMap, Occupancy
from .session import Session
from .streams import InputForwarder, Writer, say

if TYPE_CHECKING:
    from .dynamic import DynamicServices

AGGREGATE_HELP = Parameter(
    "orte_base_help_aggregate",
    True,
    "Show each help message once, however many ranks send it",
    synonyms=("prte_base_help_aggregate", "opal_base_help_aggregate"),
)

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_TO_DESCRIBE = 4  # a compiled rank runs addr2line, perhaps on a busy machine
_SECONDS_TO_END = 5
_MAX_SECONDS_OF_SAMPLE = 1


class JobRequest(NamedTuple):
    """A job to run."""

    hosts: list[str]
    local_host: str | None  # which of `hosts` is mpirun's own node
    timeout: int | None
    #: Places a job's ranks, given each host's topology and, for a spawned job, what runs there already.
    place: Callable[[dict[str, Topology], Options, Occupancy | None], JobMap]
    local_daemon: DaemonProcess | None
    daemon_options: list[str]  # for the command line of each daemon on another node
    #: The MCA variables that mpirun does not know. A daemon checks them, as it has the components loaded.
    review: Message
    #: Whether the job is a singleton that runs already, and holds the other end of standard input.
    adopted: bool = False
    #: Whether real daemons would start through srun, which needs no agent and passes on every variable.
    in_slurm: bool = False


class Launcher:
    """Runs one job, and any that it spawns.

    Callbacks of the loop only note what has happened; `run` and `_supervise` act on it.
    """

    def __init__(self, options: Options, variables: Variables, trace: Trace, layout: Layout) -> None:
        self._options = options
        self._layout = layout
        self._variables = variables
        self._trace = trace
        self._loop = Loop()
        self._writer = Writer(options, variables.series.launch)
        self._links: dict[str, DaemonLink] = {}
        self._decoded: dict[str, Topology] = {}  # by encoded text, as most nodes have the same topology
        self._request: JobRequest
        self._universe: Universe | None = None
        self._services: DynamicServices | None = None
        self._stdin: InputForwarder | None = None
        self._help: Counter[str] = Counter()  # how often each help topic was sent
        self._ending: Ending | None = None  # one that no rank caused; the ranks' is `Universe.ending`
        self._lost: DaemonLink | None = None
        self._timed_out = False
        self._asked = False  # whether `mpibed-show-ranks` has asked where the ranks are
        self._closing = False

    def run(self, request: JobRequest) -> int:
        """Run a job to its end, and return mpirun's exit status."""
        session, self._request = None, request
        try:
            self._start_daemons(request)
            self._watch_signals_and_time(request.timeout)
            session = Session(os.environ)
            requests = inspection.open_requests(session.directory)
            self._wait(lambda: len(self._layout.topologies) == len(self._links))
            if not self._interrupted():
                universe = self._launch(request)
                self._loop.on_readable(requests, partial(self._on_asked, requests))
                self._supervise(universe, requests)
        except OSError as error:
            self._fault(f"mpirun failed: {error}")
        finally:
            ending = self._reason(request)
            self._end_daemons()
            if session:
                session.close()
        return self._report(ending or self._lost_daemon())

    def _start_daemons(self, request: JobRequest) -> None:
        if not allow_descriptors(2 * len(request.hosts)):
            text = f"The limit on open files is too low for {len(request.hosts)} nodes. See `ulimit -n`."
            raise HelpError("sys-limit-files", text)
        # A job on this node alone must work even where there is no launch agent.
        only_local = request.hosts == [request.local_host]
        if request.in_slurm:
            from .slurm import propagated

            command, variables = agent.default_command(), propagated(os.environ)
        else:
            command = [] if only_local else agent.agent_command(self._variables)
            variables = environment.forwarded(os.environ)
        if request.local_daemon and not request.local_host:  # it was forked before the hosts were known
            request.local_daemon.kill()
        for host in request.hosts:
            if request.local_daemon and host == request.local_host:
                process = request.local_daemon
            else:
                process = DaemonProcess(partial(agent.start_remote, command, host, request.daemon_options))
            self._links[host] = DaemonLink(self._loop, host, process, self._on_message, self._on_lost)
            self._links[host].send(("setup", self._layout.job_name, variables))

    def _watch_signals_and_time(self, timeout: int | None) -> None:
        # A signal that the caller ignores, as nohup does with SIGHUP, stays ignored.
        heeded = [each for each in _ENDING_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
        # SIGCHLD needs no action. It wakes the loop, which may be waiting for a daemon to exit.
        self._loop.on_signals([*heeded, *FORWARDED_SIGNALS, signal.SIGCHLD], self._on_signal)
        if timeout:
            self._loop.after(timeout, self._on_timeout)
            # A sample shortly before the limit, and another at it, tell a slow job from a stuck one.
            self._loop.after(timeout - min(_MAX_SECONDS_OF_SAMPLE, timeout / 4), self._sample)

    def _on_timeout(self) -> None:
        self._timed_out = True

    def _sample(self) -> None:
        if self._universe:
            self._universe.broadcast(("sample",))

    def _launch(self, request: JobRequest) -> Universe:
        job_map = request.place(self._layout.topologies, self._options, None)
        plan = LaunchPlan(self._options, self._variables, job_map, self._layout)
        universe = self._universe = Universe(self._layout, self._links, self._trace, self._on_help)
        universe.launch(RunningJob(plan, self._on_launched), plan.messages(adopted=request.adopted))
        self._links[self._layout.hosts[0]].send(request.review)
        reading_hosts = set(map(self._layout.host_of, plan.readers))
        self._stdin = InputForwarder(self._loop, [self._links[host] for host in reading_hosts])
        if request.adopted:
            self._loop.on_readable(0, self._on_singleton_gone)
        return universe

    def _on_launched(self, failure: Ending | None) -> None:
        self._ending = self._ending or failure

    def _on_singleton_gone(self) -> None:
        self._loop.on_readable(0, None)
        self._ending = self._ending or Ending(1, "")

    def _supervise(self, universe: Universe, requests: int) -> None:
        """Wait until the jobs finish, fail or hang. `requests` is the pipe of `mpibed-show-ranks`."""

        def settled() -> bool:
            """Return whether nothing more will happen: all ranks have exited, or none can move."""
            return universe.finished or bool(universe.detector.stuck)

        self._wait(lambda: settled() or universe.ending or self._asked)
        if self._asked:
            self._show_ranks(universe)
            self._loop.close(requests)  # this tells the asker that the report is written
            self._wait(lambda: settled() or universe.ending)
        if universe.ending:
            self._wait(settled, universe.ending.patience)
        elif universe.detector.stuck:
            universe.end_deadlock()
        elif self._timed_out:
            universe.ask_whether_moving()
            self._loop.run_until(universe.all_compared, _SECONDS_TO_DESCRIBE)
            self._show_ranks(universe)

    def _show_ranks(self, universe: Universe) -> None:
        universe.ask_where()
        self._loop.run_until(universe.all_described, _SECONDS_TO_DESCRIBE)
        universe.show_where()

    def _wait(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        self._loop.run_until(lambda: condition() or self._interrupted(), seconds)

    def _interrupted(self) -> bool:
        return bool(self._ending or self._lost or self._timed_out)

    def _reason(self, request: JobRequest) -> Ending | None:
        """Say why the job ends. A lost daemon is described later, when its exit status is known."""
        if self._lost:
            return None
        from_rank = self._universe.ending if self._universe else None
        if self._timed_out and request.timeout and not from_rank:
            if not self._universe:
                self._trace.hang("The time limit passed before every daemon had reported back.")
            return endings.timed_out(request.timeout, self._variables.series.launch.timeout_status)
        return self._ending or from_rank

    def _on_message(self, link: DaemonLink, message: Message) -> None:
        match message:
            case ("output", rank, fd, data):
                self._on_output(rank, fd, data)
            case ("ready", name, encoded):
                if encoded not in self._decoded:
                    self._decoded[encoded] = Topology.decode(encoded)
                self._layout.names[link.host] = name
                self._layout.topologies[link.host] = self._decoded[encoded]
            case ("refused", text, status):
                self._ending = self._ending or Ending(status, text)
            case ("fault", cause):
                self._fault(cause)
            case ("stdin-taken",) if self._stdin:
                self._stdin.resume()
            case ("request", rank, number, request) if self._universe:
                self._dynamic_services(self._universe).handle(rank, number, request)
            case ("started", 0, port) if self._universe and self._request.adopted:
                write_all(0, encode(("port", port)))
            case _ if self._universe:
                self._universe.handle(link.host, message)

    def _dynamic_services(self, universe: Universe) -> "DynamicServices":
        from .dynamic import DynamicServices  # most jobs make no request

        if self._services is None:
            place = partial(self._request.place, self._layout.topologies)
            self._services = DynamicServices(universe, self._loop, self._variables, self._trace, place)
        return self._services

    def _on_output(self, rank: int, fd: int, data: bytes) -> None:
        try:
            self._writer.write(*self._layout.name_of(rank), fd, data)
        except BrokenPipeError:  # as after `| head`
            self._ending = self._ending or Ending(128 + signal.SIGPIPE, "")
        except OSError as error:
            self._fault(f"mpirun could not write the ranks' output: {error.strerror}")

    def _on_help(self, topic: str, text: str) -> None:
        is_first = self._help[topic] == 0
        if is_first or not self._variables.get(AGGREGATE_HELP):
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
        elif number in FORWARDED_SIGNALS and self._universe:
            self._universe.broadcast(("signal", number))

    def _fault(self, cause: str) -> None:
        if not self._ending:
            self._ending = endings.fault(cause)
            self._trace.fault(cause)

    def _end_daemons(self) -> None:
        self._closing = True
        links = list(self._links.values())
        for link in links:
            link.send(("end",))
        # Do not wait for an agent that is still connecting. It has started nothing, and may never answer.
        awaited = [link for link in links if link.greeted or not link.open]

        def all_gone() -> bool:
            return all(not link.open and link.process.reaped() for link in awaited)

        self._loop.run_until(all_gone, _SECONDS_TO_END)
        for link in links:
            link.process.kill()

    def _lost_daemon(self) -> Ending | None:
        """Explain a lost daemon. One that never started is the user's error; any other is the testbed's."""
        if self._lost is None:
            return None
        host, status = self._lost.host, self._lost.process.status or 0
        # A forked daemon's signal shows as a negative status, and one behind a shell as 128 plus the signal.
        killed = status in (-signal.SIGKILL, 128 + signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGTERM)
        if host not in self._layout.topologies and not killed:
            return endings.no_daemon(host, status)
        self._ending = None  # the lost daemon outranks any other ending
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
        if ending:
            return ending.status
        return self._services.status if self._services and not self._request.adopted else 0
