"""The daemon of one node: starts its ranks, serves their modex, and reports to mpirun.

mpirun makes every decision about the job. When mpirun says to end, or has died, the daemon ends its ranks and
removes their files.
"""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from mpibed_runtime.launch.hangs import activity
from mpibed_runtime.launch.hangs.dying import is_dying
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import step
from mpibed_runtime.pmix.connection import RANK_VARIABLE, server_environment
from mpibed_runtime.pmix.loop import Loop, Outlet, read_some
from mpibed_runtime.pmix.server import Server
from mpibed_runtime.pmix.wire import Message, MessageDecoder, encode, write_all
from mpibed_runtime.series import Series, series_of
from mpibed_runtime.series.launch import LaunchProfile
from mpibed_runtime.topology import Topology
from mpibed_runtime.topology.node import Node
from mpibed_runtime.trace import Trace, add_milestone

from .agent import GREETING
from .environment import for_binding, for_rank
from .processes import DESCRIBE_SIGNAL, allow_descriptors
from .ranks import ForkedProgram, ProgramSettings, RankProcess, RankProgram
from .session import Session
from .streams import LineReader, also_kept, say

ALLOW_ROOT = "--allow-run-as-root"

_SECONDS_FROM_TERM_TO_KILL = 0.5
_SECONDS_TO_DIE = 5
_DESCRIPTORS_PER_RANK = 3


def options_for_daemons(mpirun_node: Node, profile: LaunchProfile) -> list[str]:
    """Return the options for the daemons that mpirun starts. If it is root, it has been allowed to be."""
    return [ALLOW_ROOT] if mpirun_node.root and profile.daemon_refuses_root else []


@step
def known_options() -> set[str]:
    """Return the options that a daemon takes."""
    return {ALLOW_ROOT}


def check_command_line(argv: list[str], node: Node, series: Series) -> None:
    """Refuse an option that a daemon does not know, and a run as root that mpirun has not allowed."""
    for word in argv:
        if word not in known_options():
            text = f"An unrecognized option was included on the daemon's command line on {node.name}: {word}."
            raise HelpError("unregistered-option", text, series.placement.usage_status)
    if node.root and series.launch.daemon_refuses_root and ALLOW_ROOT not in argv:
        raise HelpError(
            "run-as-root",
            f"The daemon on {node.name} has detected an attempt to run as root, and refuses.\n"
            "Have the launch agent log in as an ordinary user.",
        )


class Services(NamedTuple):
    """What the daemon needs from the layers above it."""

    #: Describes this node. It is called once mpirun's environment has arrived.
    prepare: Callable[[], tuple[Node, Topology]]
    #: Loads what the ranks will share. It gets the program of each rank that is about to be forked.
    warm_up: Callable[[list[RankProgram]], None]
    #: Runs the program, in a forked rank.
    run: Callable[[ForkedProgram], NoReturn]
    #: Warns of MCA variables that are not modelled. It gets their names, and the ranks' environment.
    review: Callable[[list[str], dict[str, str]], None]


class Daemon:
    def __init__(self, services: Services) -> None:
        self._services = services
        # Standard input and output are the link to mpirun. Move it to other descriptors, so that a stray
        # print of this process or of a child cannot corrupt it.
        self._source, self._sink = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._loop = Loop()
        self._decoder = MessageDecoder()
        self._host = os.uname().nodename
        self._job_name = ""
        self._trace: Trace | None = None
        self._session: Session | None = None
        self._server: Server
        self._running: dict[int, int] = {}  # pid -> rank
        self._readers: dict[int, list[LineReader]] = {}  # rank -> its standard output and error
        self._feeds: list[Outlet] = []  # the standard input of each rank that gets mpirun's
        self._sample = activity.ActivitySample(time.monotonic(), {}, {}, {})
        self._launches = 0  # how many jobs mpirun has sent
        self._ending = False

    def serve(self) -> None:
        self._write(GREETING)
        self._loop.on_readable(self._source, self._read)
        self._loop.on_signals([signal.SIGCHLD], lambda _: self._reap())
        try:
            self._report_when_idle()
        except HelpError as error:
            self._send(("refused", error.text, error.status))
        except OSError as error:
            self._send(("fault", f"the daemon on {self._host} failed: {error}"))
        finally:
            self._end_ranks()

    def _report_when_idle(self) -> None:
        """Serve until the end. Each report says how many jobs it covers, as another may be on its way."""
        reported = 0

        def has_news() -> bool:
            return self._ending or (self._launches > reported and self._is_idle())

        while not self._ending:
            self._loop.run_until(has_news)
            reported = self._launches
            self._send(("idle", reported))

    def _is_idle(self) -> bool:
        """Return whether the ranks have all exited, and have no more output to come."""
        if self._running:
            return False
        # A rank's background process may outlive it and still write to its pipes.
        return not any(reader.open for reader in self._all_readers())

    def _all_readers(self) -> list[LineReader]:
        return [reader for readers in self._readers.values() for reader in readers]

    def _read(self) -> None:
        data = read_some(self._source)
        if data == b"":
            self._loop.on_readable(self._source, None)
            self._lose_mpirun()
        for message in self._decoder.feed(data or b""):
            if not self._ending:
                self._handle(message)

    def _handle(self, message: Message) -> None:
        match message:
            case ("setup", job_name, environment):
                self._set_up(job_name, environment)
            case ("launch", job, settings, ranks, whole_lines):
                self._launches += 1
                try:
                    self._launch(job, settings, ranks, whole_lines)
                except HelpError as error:
                    self._send(("not-started", job["world"][0], error.text, error.status))
            case ("adopt", job):
                self._launches += 1
                self._open_session(job["secret"])
                self._server.add_job(job)
                self._send(("started", 0, self._server.port))
            case ("gone", rank, pid, status):  # an adopted rank, which is another process's child
                self._server.drain(rank)
                self._send(("exited", rank, pid, status))
            case ("cancel", start, stop):
                self._cancel(range(start, stop))
            case ("to", rank, forwarded):
                self._server.send(rank, forwarded)
            case ("review", names, environment):
                self._services.review(names, environment)
            case ("fenced", first_rank, records):
                self._server.on_fenced(first_rank, records)
            case ("fetch", rank, host):
                self._server.on_fetch(rank, host)
            case ("fetched", rank, record):
                self._server.on_fetched(rank, record)
            case ("probe", _):
                self._server.broadcast(message)
            case ("describe",):
                self._describe()
            case ("sample",) if self._session:
                self._sample = activity.sample([self._session.directory])
            case ("compare",) if self._session:
                now = activity.sample([self._session.directory])
                self._send(("compared", activity.progressed(self._sample, now)))
            case ("stdin", data):
                self._feed(data)
            case ("signal", number) if self._session:
                self._session.signal(number)
            case ("end",):
                self._ending = True

    def _feed(self, data: bytes) -> None:
        """Pass mpirun's standard input on to the ranks that read it. No bytes mean its end."""
        for feed in self._feeds:
            if data:
                feed.write(data)
            else:
                feed.close_when_drained()

    def _set_up(self, job_name: str, environment: dict[str, str]) -> None:
        os.environ.update(environment)
        node, topology = self._services.prepare()
        self._host, self._job_name = node.name, job_name
        self._trace = Trace(os.environ, job_name, f"daemon-{node.name}")
        self._send(("ready", node.name, topology.encode()))

    def _launch(
        self, job: dict[str, Any], settings: dict[int, Message], ranks: list[Message], whole_lines: bool
    ) -> None:
        """Start a job's ranks on this node. `plan.LaunchPlan.messages` makes the arguments."""
        session = self._session or self._open_session(job["secret"])
        first_rank, earlier_ranks = job["world"][0], len(self._running)
        if not allow_descriptors(_DESCRIPTORS_PER_RANK * (earlier_ranks + len(ranks))):
            raise HelpError(
                "sys-limit-files",
                f"The limit on open files on {self._host} is too low for {len(ranks)} ranks, which need "
                f"{_DESCRIPTORS_PER_RANK} each.\nRaise it with `ulimit -n`, or use more nodes.",
            )
        series = series_of(os.environ)
        programs = {
            index: RankProgram(ProgramSettings(*fields), self._host, series.launch)
            for index, fields in settings.items()
        }
        add_milestone(os.environ, self._host)
        self._server.add_job(job)
        shared = server_environment(self._server.port, job["secret"], first_rank)
        shared["PMIX_HOSTNAME"] = self._host
        program_of = {
            rank: programs[index] for rank, index in zip(job["local_peers"], job["app_of"], strict=True)
        }
        self._services.warm_up(
            [program for rank, program in program_of.items() if program.is_forked(rank - first_rank)]
        )
        for rank, local_rank, cpus, reads_stdin in ranks:
            own = for_rank(rank - first_rank, local_rank, len(ranks), earlier_ranks, series)
            environment = shared | own | for_binding(cpus) | {RANK_VARIABLE: str(rank - first_rank)}
            started = program_of[rank].start(
                rank - first_rank, environment, reads_stdin, session.group, self._services.run
            )
            self._adopt(rank, started, whole_lines)
        self._send(("started", first_rank, self._server.port))

    def _open_session(self, secret: bytes) -> Session:
        session = self._session = Session(os.environ)
        activity.name_daemon(session.directory)
        self._server = Server(self._loop, secret, session.directory, self._send)
        return session

    def _cancel(self, ranks: range) -> None:
        """End the ranks of a job that could not be started in full."""
        for pid, rank in self._running.items():
            if rank in ranks:
                os.kill(pid, signal.SIGKILL)

    def _adopt(self, rank: int, started: RankProcess, whole_lines: bool) -> None:
        self._running[started.pid] = rank
        self._readers[rank] = [
            LineReader(self._loop, fd, whole_lines, self._output_of(rank, number))
            for number, fd in started.outputs.items()
        ]
        if started.input is not None:
            self._feeds.append(Outlet(self._loop, started.input, lambda: self._send(("stdin-taken",))))

    def _output_of(self, rank: int, number: int) -> Callable[[bytes], None]:
        return also_kept(
            lambda data: self._send(("output", rank, number, data)), self._job_name, rank, number
        )

    def _reap(self) -> None:
        for pid in list(self._running):
            reaped, status = os.waitpid(pid, os.WNOHANG)
            if reaped:
                rank = self._running.pop(pid)
                # mpirun must get the rank's last output and messages before it hears of the exit.
                for reader in self._readers[rank]:
                    reader.drain()
                self._server.drain(rank)
                if not self._ending:
                    add_milestone(os.environ, self._host)
                    self._send(("exited", rank, pid, os.waitstatus_to_exitcode(status)))

    def _describe(self) -> None:
        """Ask each rank that is inside MPI where it is. A signal reaches it even while it computes."""
        self._flush_output()
        for pid in self._server.active.values():
            with suppress(ProcessLookupError):
                os.kill(pid, DESCRIBE_SIGNAL)

    def _flush_output(self) -> None:
        for reader in self._all_readers():
            reader.flush()

    def _end_ranks(self) -> None:
        self._ending = True
        if self._session is None:
            return
        if self._running:
            pids = {*self._running, *self._server.active.values()}  # the latter may be under wrappers
            self._session.signal(signal.SIGTERM)
            self._loop.run_until(lambda: not self._running, _SECONDS_FROM_TERM_TO_KILL)
            deadline = time.monotonic() + _SECONDS_TO_DIE
            while (pids := set(filter(is_dying, pids))) and time.monotonic() < deadline:
                time.sleep(0.01)
        # A rank may have left the session's process group, so each is killed by its own id.
        for pid in self._running:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        self._session.close()
        self._flush_output()

    def _send(self, message: Message) -> None:
        self._write(encode(message))

    def _write(self, data: bytes) -> None:
        try:
            write_all(self._sink, data)
        except ConnectionError:
            self._lose_mpirun()

    def _lose_mpirun(self) -> None:
        if self._trace and not self._ending:
            cause = f"the daemon on {self._host} lost mpirun, which was probably killed"
            self._trace.fault(cause)
            say(f"The job was ended: {cause}.\n")
        self._ending = True
