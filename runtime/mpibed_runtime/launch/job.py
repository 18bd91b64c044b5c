"""mpirun's record of a running job: its fences, the fate of each rank, and why it must end."""

import signal
from collections.abc import Callable

from mpibed_runtime.launch.hangs.deadlock import Detector
from mpibed_runtime.launch.hangs.report import DEADLOCK_HEADLINE, TIME_LIMIT_HEADLINE, ThreadState, draw
from mpibed_runtime.mca.help import framed
from mpibed_runtime.pmix.loop import MessageLink
from mpibed_runtime.pmix.wire import Message, encode
from mpibed_runtime.trace import Trace

from . import endings
from .endings import Ending
from .plan import LaunchPlan
from .processes import signal_name
from .streams import say


class RunningJob:
    """Handles what the daemons say of their ranks. `links` are in the order of `plan.hosts`."""

    def __init__(
        self, plan: LaunchPlan, links: list[MessageLink], trace: Trace, on_help: Callable[[str, str], None]
    ) -> None:
        self.plan = plan
        self.ending: Ending | None = None
        self.detector = Detector(plan.size, lambda wave: self.broadcast(("probe", wave)))
        self.busy_nodes = len(links)
        self._links = links
        self._trace = trace
        self._on_help = on_help
        self._records: dict[int, bytes] = {}  # rank -> the modex record that the current fence collects
        self._nodes_in_fence: set[int] = set()
        self._active: set[int] = set()  # the ranks between MPI_Init and MPI_Finalize
        self._initialized: dict[int, int] = {}  # rank -> the process that called MPI_Init
        self._exited: dict[int, int] = {}  # rank -> its exit status, negative for a signal
        self._exiting: dict[int, int] = {}  # rank -> the status of a program that failed, and has yet to exit
        self._described: dict[int, list[ThreadState]] = {}  # the answers to `ask_where`
        self._compared = 0  # how many daemons have answered `ask_whether_moving`
        self._signalled = False

    def broadcast(self, message: Message) -> None:
        data = encode(message)
        for link in self._links:
            link.send_encoded(data)

    def handle(self, node: int, message: Message) -> None:
        match message:
            case ("initialized", rank, pid):
                self._initialized[rank] = pid
                self._active.add(rank)
                # Only now is it known to be an MPI job, which a rank may not leave without MPI_Init.
                if len(self._initialized) == 1 and self._exited:
                    self._end_improper(min(self._exited), "MPI_Init")
            case ("finalized", rank):
                self._active.discard(rank)
            case ("fence", records):
                self._fence(node, records)
            case ("fetch", rank):
                self._links[self.plan.node_of[rank]].send(("fetch", rank, node))
            case ("fetched", rank, asker, record):
                self._links[asker].send(("fetched", rank, record))
            case ("help", _, topic, text):
                self._on_help(topic, text)
            case ("blocked", rank, counts, wave, calls):
                self.detector.blocked(rank, counts, wave, calls)
            case ("resumed", rank):
                self.detector.resumed(rank)
            case ("described", rank, calls):
                self._described[rank] = list(map(ThreadState.from_plain, calls))
            case ("compared", progressed):
                self._compared += 1
                if progressed:
                    self._trace.slow()
            case ("abort", rank, status, reason):
                self._end(endings.aborted(rank, status, reason))
            case ("raised", rank):
                self._end(endings.raised(rank, self.plan.host_of(rank)))
            case ("exiting", rank, status):
                self._exiting[rank] = status
            case ("exited", rank, pid, status):
                self._on_exit(rank, pid, status)
            case ("started",):
                self._record_started(node)
            case ("idle",):
                self.busy_nodes -= 1

    def end_deadlock(self) -> None:
        """End a job that is stuck.

        A rank whose program has failed waits in MPI_Finalize for the others, which may wait for it in turn.
        Its failure is then the cause, and is reported in place of the deadlock.
        """
        if self._exiting:
            rank, status = next(iter(self._exiting.items()))
            self._end(endings.nonzero(rank, self.plan.host_of(rank), status))
        else:
            answers = self.detector.stuck or {}
            calls = {rank: list(map(ThreadState.from_plain, threads)) for rank, threads in answers.items()}
            report = self._draw(DEADLOCK_HEADLINE, calls)
            self._trace.hang(report)
            self._end(Ending(endings.DEADLOCK_STATUS, report))

    def ask_whether_moving(self) -> None:
        """Have each daemon compare its ranks with its last sample of them."""
        self.broadcast(("compare",))

    def all_compared(self) -> bool:
        return self._compared == len(self._links)

    def ask_where(self) -> None:
        self._described.clear()
        self.broadcast(("describe",))

    def all_described(self) -> bool:
        return len(self._described) >= len(self._active)

    def show_where(self) -> None:
        """Print and record the answers to `ask_where`."""
        report = self._draw(TIME_LIMIT_HEADLINE, self._described)
        self._trace.hang(report)
        say(framed(report))

    def _draw(self, headline: str, calls: dict[int, list[ThreadState]]) -> str:
        others = {rank: self._fate(rank) for rank in range(self.plan.size) if rank not in calls}
        return draw(headline, calls, others, self.plan.host_of)

    def _fate(self, rank: int) -> str:
        if rank in self._exited:
            return f"ended, {endings.how_it_ended(self._exited[rank])}"
        if rank in self._active:
            return "running, and too busy to say where"
        if rank in self._initialized:
            return "running, after MPI_Finalize"
        return "running, before MPI_Init"

    def _fence(self, node: int, records: dict[int, bytes]) -> None:
        self._records |= records
        self._nodes_in_fence.add(node)
        if len(self._nodes_in_fence) == len(self._links):
            self.detector.released()
            self.broadcast(("fenced", self._records))
            self._records = {}
            self._nodes_in_fence.clear()

    def _record_started(self, node: int) -> None:
        for placement in self.plan.placements[self.plan.hosts[node]]:
            self._trace.fact("host", self.plan.names[node], placement.rank)
            self._trace.fact("cpus", self.plan.cpus_of(placement), placement.rank)

    def _on_exit(self, rank: int, pid: int, status: int) -> None:
        self._exited[rank] = status
        self.detector.exited(rank)
        host = self.plan.host_of(rank)
        if status < 0:
            self._trace.signal(rank, signal_name(-status))
            # The first signal replaces any earlier ending. That may be a peer's complaint of a broken
            # connection, which can arrive before the news of the death that broke it.
            if not self._signalled:
                self._signalled = True
                self.ending = endings.signalled(rank, pid, host, -status)
        elif status:
            # If the rank is a wrapper script, it exits with 128 plus the signal that killed its MPI program.
            is_wrapper = self._initialized.get(rank, pid) != pid
            if is_wrapper and status - 128 in signal.valid_signals():
                self._trace.signal(rank, signal_name(status - 128))
            self._end(endings.nonzero(rank, host, status))
        elif rank in self._active:
            self._end_improper(rank, "MPI_Finalize")
        elif self._initialized and rank not in self._initialized:
            self._end_improper(rank, "MPI_Init")
        self._active.discard(rank)

    def _end_improper(self, rank: int, missing: str) -> None:
        self._end(endings.improper(rank, self.plan.host_of(rank), missing))

    def _end(self, ending: Ending) -> None:
        """Keep the first ending: later ones are usually its consequences."""
        self.ending = self.ending or ending
