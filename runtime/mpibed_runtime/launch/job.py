"""mpirun's record of what it runs: the jobs' fences, the fate of each rank, and why they must all end."""

import signal
from collections.abc import Callable, Iterable, Mapping

from mpibed_runtime.launch.hangs.deadlock import Detector
from mpibed_runtime.launch.hangs.report import DEADLOCK_HEADLINE, TIME_LIMIT_HEADLINE, ThreadState, draw
from mpibed_runtime.mca.help import framed
from mpibed_runtime.pmix.loop import MessageLink
from mpibed_runtime.pmix.wire import Message, encode
from mpibed_runtime.trace import Trace

from . import endings
from .endings import Ending
from .plan import LaunchPlan, Layout
from .processes import signal_name
from .streams import say


class RunningJob:
    """One MPI_COMM_WORLD. `on_launched` gets None once all its ranks have started, or why some could not."""

    def __init__(self, plan: LaunchPlan, on_launched: Callable[[Ending | None], None]) -> None:
        self.plan = plan
        self.on_launched = on_launched
        self.starting = set(plan.placements)  # the hosts that have yet to start their ranks
        self.cancelled = False
        self.is_mpi = False  # whether any rank has called MPI_Init
        self.in_fence: set[str] = set()  # hosts
        self.records: dict[int, bytes] = {}  # rank -> the modex record that the current fence collects


class Universe:
    """Handles what the daemons say of the ranks of every job. `links` are by host."""

    def __init__(
        self,
        layout: Layout,
        links: Mapping[str, MessageLink],
        trace: Trace,
        on_help: Callable[[str, str], None],
    ) -> None:
        self.layout = layout
        self.jobs: list[RunningJob] = []
        self.ending: Ending | None = None
        self.detector = Detector(0, lambda wave: self.broadcast(("probe", wave)))
        self.exited: dict[int, int] = {}  # rank -> its exit status, negative for a signal
        self._links = links
        self._trace = trace
        self._on_help = on_help
        self._launches: dict[str, int] = {}  # host -> how many jobs it was sent
        self._busy: set[str] = set()  # the hosts that may have more to say of them
        self._active: set[int] = set()  # the ranks between MPI_Init and MPI_Finalize
        self._initialized: dict[int, int] = {}  # rank -> the process that called MPI_Init
        self._exiting: dict[int, int] = {}  # rank -> the status of a program that failed, and has yet to exit
        self._described: dict[int, list[ThreadState]] = {}  # the answers to `ask_where`
        self._compared = 0  # how many daemons have answered `ask_whether_moving`
        self._signalled = False

    @property
    def finished(self) -> bool:
        return not self._busy and len(self.exited) == len(self.layout.node_of)

    def launch(self, job: RunningJob, messages: Iterable[tuple[str, Message]]) -> None:
        self.jobs.append(job)
        self.detector.started(len(job.plan.ranks))
        for host, message in messages:
            self._launches[host] = self._launches.get(host, 0) + 1
            self._busy.add(host)
            self._links[host].send(message)

    def job_of(self, rank: int) -> RunningJob:
        number, _ = self.layout.name_of(rank)
        return self.jobs[number - 1]

    def broadcast(self, message: Message, hosts: Iterable[str] | None = None) -> None:
        data = encode(message)
        for host in self._launches if hosts is None else hosts:
            self._links[host].send_encoded(data)

    def tell(self, rank: int, message: Message) -> None:
        self.detector.released([rank])
        self._links[self.layout.host_of(rank)].send(("to", rank, message))

    def handle(self, host: str, message: Message) -> None:
        match message:
            case ("fetch", rank):
                self._links[self.layout.host_of(rank)].send(("fetch", rank, host))
            case ("fetched", rank, asker, record):
                self._links[asker].send(("fetched", rank, record))
            case ("compared", progressed):
                self._compared += 1
                if progressed:
                    self._trace.slow()
            case ("idle", launches):
                if launches == self._launches.get(host):
                    self._busy.discard(host)
            case (name, rank, *details) if not self.job_of(rank).cancelled:
                self._handle_of_rank(host, rank, (name, *details))

    def _handle_of_rank(self, host: str, rank: int, message: Message) -> None:
        match message:
            case ("started", _):
                self._on_started(self.job_of(rank), host)
            case ("not-started", text, status):
                self._cancel(self.job_of(rank), Ending(status, text))
            case ("initialized", pid):
                self._on_initialized(rank, pid)
            case ("finalized",):
                self._active.discard(rank)
            case ("fence", records):
                self._fence(self.job_of(rank), host, records)
            case ("layout",):
                self.tell(rank, ("layout", self.layout.as_seen_from(host)))
            case ("help", topic, text):
                self._on_help(topic, text)
            case ("blocked", counts, wave, calls):
                self.detector.blocked(rank, counts, wave, calls)
            case ("resumed",):
                self.detector.resumed(rank)
            case ("described", calls):
                self._described[rank] = list(map(ThreadState.from_plain, calls))
            case ("abort", status, reason):
                self._end(rank, endings.aborted(rank, status, reason))
            case ("raised",):
                self._end(rank, endings.raised(rank, self.layout.node_name_of(rank)))
            case ("exiting", status):
                self._exiting[rank] = status
            case ("exited", pid, status):
                self._on_exit(rank, pid, status)

    def end_deadlock(self) -> None:
        """End jobs that are stuck.

        A rank whose program has failed waits in MPI_Finalize for the others, which may wait for it in turn.
        Its failure is then the cause, and is reported in place of the deadlock.
        """
        if self._exiting:
            rank, status = next(iter(self._exiting.items()))
            self._end(rank, endings.nonzero(rank, self.layout.node_name_of(rank), status))
        else:
            answers = self.detector.stuck or {}
            calls = {rank: list(map(ThreadState.from_plain, threads)) for rank, threads in answers.items()}
            report = self._draw(DEADLOCK_HEADLINE, calls)
            self._trace.hang(report)
            self.ending = self.ending or Ending(endings.DEADLOCK_STATUS, report)

    def ask_whether_moving(self) -> None:
        """Have each daemon compare its ranks with its last sample of them."""
        self.broadcast(("compare",))

    def all_compared(self) -> bool:
        return self._compared >= len(self._launches)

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
        """Describe the first job, the last, and any other that still has a rank."""
        first, last = self.jobs[0], self.jobs[-1]
        shown = [
            job.plan.ranks
            for job in self.jobs
            if not job.cancelled and (job in (first, last) or set(job.plan.ranks) - self.exited.keys())
        ]
        others = {rank: self._fate(rank) for ranks in shown for rank in ranks if rank not in calls}
        report = draw(headline, calls, others, self.layout.node_name_of)
        return "\n".join([report, *map(self.layout.explain_spawned, shown[1:])])

    def _fate(self, rank: int) -> str:
        if rank in self.exited:
            return f"ended, {endings.how_it_ended(self.exited[rank])}"
        if rank in self._active:
            return "running, and too busy to say where"
        if rank in self._initialized:
            return "running, after MPI_Finalize"
        return "running, before MPI_Init"

    def _fence(self, job: RunningJob, host: str, records: dict[int, bytes]) -> None:
        job.records |= records
        job.in_fence.add(host)
        if len(job.in_fence) == len(job.plan.placements):
            self.detector.released(job.plan.ranks)
            self.broadcast(("fenced", job.plan.ranks.start, job.records), job.in_fence)
            job.records, job.in_fence = {}, set()

    def _record_placement(self, job: RunningJob, host: str) -> None:
        for placement in job.plan.placements[host]:
            self._trace.fact("host", self.layout.names[host], placement.rank)
            self._trace.fact("cpus", job.plan.cpus_of(placement), placement.rank)

    def _on_started(self, job: RunningJob, host: str) -> None:
        self._record_placement(job, host)
        job.starting.remove(host)
        if not job.starting:
            job.on_launched(None)

    def _cancel(self, job: RunningJob, reason: Ending) -> None:
        """Give up a job that one host could not start. What its ranks say from now on is ignored."""
        job.cancelled = True
        ranks = job.plan.ranks
        self.broadcast(("cancel", ranks.start, ranks.stop), job.plan.placements)
        for rank in set(ranks) - self.exited.keys():
            self.exited[rank] = -signal.SIGKILL
            self._active.discard(rank)
            self.detector.exited(rank)
        job.on_launched(reason)

    def _on_initialized(self, rank: int, pid: int) -> None:
        self._initialized[rank] = pid
        self._active.add(rank)
        job = self.job_of(rank)
        # Only now is it known to be an MPI job, which a rank may not leave without MPI_Init.
        if not job.is_mpi and (gone := [each for each in self.exited if each in job.plan.ranks]):
            self._end_improper(min(gone), "MPI_Init")
        job.is_mpi = True

    def _on_exit(self, rank: int, pid: int, status: int) -> None:
        self.exited[rank] = status
        self.detector.exited(rank)
        host = self.layout.node_name_of(rank)
        if status < 0:
            self._trace.signal(rank, signal_name(-status))
            # The first signal replaces any earlier ending. That may be a peer's complaint of a broken
            # connection, which can arrive before the news of the death that broke it.
            if not self._signalled:
                self._signalled, self.ending = True, None
                self._end(rank, endings.signalled(rank, pid, host, -status))
        elif status:
            # If the rank is a wrapper script, it exits with 128 plus the signal that killed its MPI program.
            is_wrapper = self._initialized.get(rank, pid) != pid
            if is_wrapper and status - 128 in signal.valid_signals():
                self._trace.signal(rank, signal_name(status - 128))
            self._end(rank, endings.nonzero(rank, host, status))
        elif rank in self._active:
            self._end_improper(rank, "MPI_Finalize")
        elif self.job_of(rank).is_mpi and rank not in self._initialized:
            self._end_improper(rank, "MPI_Init")
        self._active.discard(rank)

    def _end_improper(self, rank: int, missing: str) -> None:
        self._end(rank, endings.improper(rank, self.layout.node_name_of(rank), missing))

    def _end(self, culprit: int, ending: Ending) -> None:
        """Keep the first ending: later ones are usually its consequences."""
        if (ranks := self.job_of(culprit).plan.ranks).start:
            ending = ending._replace(text=f"{ending.text}\n\n{self.layout.explain_spawned(ranks)}")
        self.ending = self.ending or ending
