"""The launcher of a Slurm step. The real srun places, starts and binds the tasks, and carries their output.

This stands in for Slurm's PMIx plug-in, which the runtime cannot speak to. Each task starts through
`main.task`, which reports here over a socket and waits. If the step has PMIx, a daemon on each node then
adopts the tasks as ranks. Otherwise they are only watched, and an MPI program among them is a singleton.
"""

import _socket
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from mpibed_runtime.mca.step import step
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.connection import server_environment
from mpibed_runtime.pmix.loop import MessageLink
from mpibed_runtime.pmix.wire import Message
from mpibed_runtime.topology import Cpus
from mpibed_runtime.trace import Trace, add_milestone

from .agent import DaemonLink
from .endings import Ending
from .job import RunningJob, Universe
from .launcher import JobRequest, Launcher
from .options import Options
from .plan import LaunchPlan, Layout
from .processes import STEP_VARIABLE, TASK, allow_descriptors, installed, shell_status, signal_name
from .rmaps import JobMap, RankPlacement

_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_SECONDS_TO_KILL = 5


class Task(NamedTuple):
    link: MessageLink
    host: str
    cpus: list[int]


@step
def binding_for_peers(task: Task) -> Cpus | None:
    """Return what the other ranks of its node learn of a task's binding."""
    return frozenset(task.cpus)


class StepUniverse(Universe):
    def _record_placement(self, job: RunningJob, host: str) -> None:
        """Each task has told of its own."""

    def _on_exit(self, rank: int, pid: int, status: int) -> None:
        """Slurm reports each task's end, and ends the step only if the task had not left MPI."""
        self.exited[rank] = status
        self.detector.exited(rank)
        if rank in self._active:
            self._active.remove(rank)
            self._end(rank, Ending(shell_status(status) or 1, "", patience=0.25))


class StepLauncher(Launcher):
    def __init__(self, options: Options, variables: Variables, trace: Trace, layout: Layout) -> None:
        super().__init__(options, variables, trace, layout)
        self._tasks: dict[int, Task] = {}
        self._size = 0  # how many ranks there will be; it stays 0 without PMIx
        self._srun = 0
        self._srun_status: int | None = None
        self._adopted = False

    def run_step(self, srun: list[str], request_for: Callable[[JobMap], JobRequest]) -> int:
        """Run the real srun to its end, and return the status."""
        path = os.path.join(os.path.dirname(installed("")), f"../step.{self._layout.job_name}")
        self._listen(path)
        self._loop.on_signals([*_PASSED_ON, signal.SIGCHLD], self._on_signal)
        environ = {**os.environ, STEP_VARIABLE: path, "SLURM_MPIBED_STARTER": installed(TASK)}
        self._srun = os.posix_spawn(srun[0], srun, environ, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
        self._loop.run_until(lambda: self._srun_status is not None or 0 < self._size == len(self._tasks))
        status = self.run(request_for(self._job_map())) if self._srun_status is None else 0
        self._loop.run_until(lambda: self._srun_status is not None)
        for task in self._tasks.values():
            while task.link.read():
                pass
        os.unlink(path)
        return status or self._srun_status or 0

    def _listen(self, path: str) -> None:
        listener = _socket.socket(_socket.AF_UNIX)
        listener.bind(path)
        listener.listen(_socket.SOMAXCONN)

        def accept() -> None:
            allow_descriptors(3 * len(self._tasks))
            fd, _ = listener._accept()  # type: ignore[attr-defined]
            link = MessageLink(self._loop, fd, fd, lambda message: self._on_task(link, message), lambda: None)

        self._loop.on_readable(listener.fileno(), accept)

    def _on_task(self, link: MessageLink, message: Message) -> None:
        _, rank, size, has_pmix, host, cpus = message
        self._tasks[rank] = Task(link, host, cpus)
        self._trace.fact("host", host, rank)
        self._trace.fact("cpus", cpus, rank)
        add_milestone(os.environ, host)
        link.on_message = lambda ending: self._on_task_ended(rank, *ending[1:])
        link.on_lost = lambda: self._on_task_ended(rank, 0, -signal.SIGKILL, True)
        if has_pmix:
            self._size = size
        else:
            link.send(("start", {}))

    def _on_task_ended(self, rank: int, pid: int, status: int, by_slurm: bool) -> None:
        task = self._tasks[rank]
        task.link.on_lost = lambda: None
        add_milestone(os.environ, task.host)
        if status < 0 and not by_slurm:
            self._trace.signal(rank, signal_name(-status))
        if self._adopted and not self._closing:
            # By way of the daemon, so that it comes after the rank's last messages.
            self._links[task.host].send(("gone", rank, pid, status))

    def _job_map(self) -> JobMap:
        placements: list[RankPlacement] = []
        counts: dict[str, int] = {}
        for rank, task in sorted(self._tasks.items()):
            local_rank = counts[task.host] = counts.get(task.host, -1) + 1
            placements.append(RankPlacement(rank, task.host, 0, local_rank, binding_for_peers(task)))
        return JobMap(placements, len(placements), False, frozenset(), "", [], "as srun placed them")

    def _watch_signals_and_time(self, timeout: int | None) -> None:
        """Signals are watched from before srun starts, and time limits are Slurm's."""

    def _on_signal(self, number: int) -> None:
        if self._srun_status is not None:
            return
        if number != signal.SIGCHLD:
            with suppress(ProcessLookupError):
                os.kill(self._srun, number)
        elif (reaped := os.waitpid(self._srun, os.WNOHANG))[0]:
            self._srun_status = shell_status(os.waitstatus_to_exitcode(reaped[1]))

    def _interrupted(self) -> bool:
        return self._srun_status is not None or super()._interrupted()

    def _launch(self, request: JobRequest) -> Universe:
        plan = LaunchPlan(self._options, self._variables, self._job_map(), self._layout)
        universe = self._universe = StepUniverse(self._layout, self._links, self._trace, self._on_help)
        universe.launch(RunningJob(plan, self._on_launched), plan.messages(adopted=True))
        self._links[self._layout.hosts[0]].send(request.review)
        self._adopted = True
        return universe

    def _on_message(self, link: DaemonLink, message: Message) -> None:
        if message[0] == "request":
            self._trace.unmodelled("dynamic processes under srun")
            self._ending = self._ending or Ending(1, "The runtime has no dynamic processes under srun.")
            return
        if message[0] == "started":
            variables = server_environment(message[2], self._layout.identity["secret"], 0)
            for task in self._tasks.values():
                if task.host == link.host:
                    task.link.send(("start", variables))
        super()._on_message(link, message)

    def _end_daemons(self) -> None:
        """Kill the tasks first, or each would complain that it has lost its daemon."""
        self._closing = True
        links = [task.link for task in self._tasks.values()]
        for link in links:
            link.send(("kill",))
        self._loop.run_until(lambda: not any(link.open for link in links), _SECONDS_TO_KILL)
        super()._end_daemons()
