"""mpirun's answers to the requests of ranks: spawning, ports, and published names.

A request gets one reply, perhaps much later: a value, or the name of an error class and the reason.
"""

import re
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from mpibed_runtime.mca.help import HelpError, framed
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.loop import Loop
from mpibed_runtime.trace import Trace

from .endings import Ending
from .job import RunningJob, Universe
from .options import NotModelledError, Options
from .plan import LaunchPlan
from .rmaps import JobMap, Occupancy
from .spawning import SpawnedProgram, spawn_options
from .streams import say

# Ranks that have just disconnected keep their slots until they exit. So that the next spawn does not depend
# on that race, it waits this long for them, and as long again after each exit.
_SECONDS_FOR_SLOTS = 3
_SECONDS_BETWEEN_TRIES = 0.02
_PORT = re.compile(r"(\d+)\.\d+:\d+")  # the universe's id, the rank that opened it, and a serial number


class Asker(NamedTuple):
    """A rank that waits for a reply, and its number for the request."""

    rank: int
    number: int


class Caller(NamedTuple):
    """The root of a group that waits at a port. `introduction` is for the root of the other group."""

    asker: Asker
    accepts: bool
    introduction: bytes


class DynamicServices:
    """`place` maps a job to the hosts that mpirun has."""

    def __init__(
        self,
        universe: Universe,
        loop: Loop,
        variables: Variables,
        trace: Trace,
        place: Callable[[Options, Occupancy], JobMap],
    ) -> None:
        #: mpirun's exit status if nothing else fails: that of the first spawn that did.
        self.status = 0
        self._universe = universe
        self._loop = loop
        self._variables = variables
        self._trace = trace
        self._place = place
        self._serials = count(1)
        self._ports: dict[str, deque[Caller]] = {}  # those in one queue all accept, or all connect
        self._names: dict[str, str] = {}  # service -> port

    def handle(self, rank: int, number: int, request: tuple[Any, ...]) -> None:
        asker = Asker(rank, number)
        match request:
            case ("spawn", programs, directory):
                self._spawn(asker, programs, directory)
            case ("open",):
                self._reply(asker, self._open_port(rank))
            case ("close", port):
                for caller in self._ports.pop(port, ()):
                    self._fail(caller.asker, "PORT", f"the port {port} was closed")
                self._reply(asker)
            case ("meet", port, accepts, introduction):
                self._meet(port, Caller(asker, accepts, introduction))
            case ("publish", service, port):
                self._names[service] = port
                self._reply(asker)
            case ("lookup", service) if service in self._names:
                self._reply(asker, self._names[service])
            case ("lookup", service):
                self._fail(asker, "NAME", f"no rank of this mpirun has published {service!r}")
            case ("unpublish", service) if service in self._names:
                del self._names[service]
                self._reply(asker)
            case ("unpublish", service):
                self._fail(asker, "SERVICE", f"no rank of this mpirun has published {service!r}")

    def _reply(self, asker: Asker, value: object = None) -> None:
        self._universe.tell(asker.rank, ("reply", asker.number, (None, value)))

    def _fail(self, asker: Asker, error_class: str, reason: str) -> None:
        self._universe.tell(asker.rank, ("reply", asker.number, (error_class, reason)))

    def _open_port(self, rank: int) -> str:
        port = f"{self._universe.layout.identity['id']}.{rank}:{next(self._serials)}"
        self._ports[port] = deque()
        return port

    def _meet(self, port: str, caller: Caller) -> None:
        waiting = self._ports.get(port)
        if waiting is None:
            self._fail(caller.asker, "PORT", self._why_unknown(port))
        elif waiting and waiting[0].accepts != caller.accepts:
            other = waiting.popleft()
            self._reply(other.asker, caller.introduction)
            self._reply(caller.asker, other.introduction)
        else:
            waiting.append(caller)

    def _why_unknown(self, port: str) -> str:
        parts = _PORT.fullmatch(port)
        if parts and parts[1] != str(self._universe.layout.identity["id"]):
            refusal = NotModelledError("connecting to a job of another mpirun")
            self._trace.unmodelled(refusal.what)
            return refusal.text
        return f"{port!r} is not an open port; pass a name from MPI_Open_port"

    def _spawn(self, asker: Asker, programs: list[SpawnedProgram], directory: str) -> None:
        first = self._universe.jobs[0].plan
        try:
            options = spawn_options(first.options, self._variables.series, programs, directory)
        except HelpError as error:
            self._refuse(asker, error)
        else:
            self._try_to_place(asker, options, _SECONDS_FOR_SLOTS)

    def _try_to_place(self, asker: Asker, options: Options, patience: float) -> None:
        universe = self._universe
        try:
            job_map = self._place(options, self._occupancy())
            plan = LaunchPlan(options, self._variables, job_map, universe.layout)
        except HelpError as error:
            spawned = range(universe.jobs[0].plan.ranks.stop, len(universe.layout.node_of))
            if patience > 0 and any(rank not in universe.exited for rank in spawned):
                universe.detector.postponed += 1
                self._await_exit(asker, options, patience, len(universe.exited))
            else:
                self._refuse(asker, error)
            return
        port = self._open_port(asker.rank)
        universe.launch(RunningJob(plan, partial(self._on_launched, asker, port)), plan.messages(port))

    def _await_exit(self, asker: Asker, options: Options, patience: float, exits: int) -> None:
        some_exited = len(self._universe.exited) > exits
        if some_exited or patience <= 0:
            self._universe.detector.postponed -= 1
            self._try_to_place(asker, options, _SECONDS_FOR_SLOTS if some_exited else 0)
        else:
            again = partial(self._await_exit, asker, options, patience - _SECONDS_BETWEEN_TRIES, exits)
            self._loop.after(_SECONDS_BETWEEN_TRIES, again)

    def _occupancy(self) -> Occupancy:
        universe = self._universe
        running: dict[str, list[Any]] = {}
        for job in universe.jobs:
            for host, placements in job.plan.placements.items():
                bindings = [each.cpus for each in placements if each.rank not in universe.exited]
                running.setdefault(host, []).extend(bindings)
        return Occupancy(running, universe.jobs[0].plan.job.may_oversubscribe)

    def _on_launched(self, asker: Asker, port: str, failure: Ending | None) -> None:
        if failure:
            del self._ports[port]
            self._refuse(asker, HelpError("not-started", failure.text, failure.status))
        else:
            self._reply(asker, port)

    def _refuse(self, asker: Asker, error: HelpError) -> None:
        if isinstance(error, NotModelledError):
            self._trace.unmodelled(error.what)
        say(framed(error.text))
        self.status = self.status or error.status
        self._fail(asker, "SPAWN", "mpirun could not start the job, for the reason given above")
