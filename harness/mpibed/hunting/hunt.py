"""Hands a hunt's batches to its workers, until the time is up."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice

from mpibed.backends import Backends
from mpibed.hunting.base import Ground, Rig, Tally
from mpibed.hunting.findings import Findings
from mpibed.hunting.placement import PlacementGround
from mpibed.hunting.programs import ProgramGround
from mpibed.hunting.programs.families import FAMILIES
from mpibed.support.errors import Skip
from mpibed.targets.base import Target

PLACEMENT = "placement"
AREAS = (*FAMILIES, PLACEMENT)

_PROGRAM_TURNS = 9  # for each turn of placement


@dataclass(frozen=True)
class Plan:
    target: Target
    backend: str
    areas: Sequence[str]
    seed: int
    seconds: float
    batches: int | None
    shard: slice
    workers: int


class Hunt:
    def __init__(self, plan: Plan, findings: Findings, on_batch: Callable[[], None]) -> None:
        self._plan = plan
        self._findings = findings
        self._on_batch = on_batch
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._turns = islice(
            islice(_turns(plan.areas), plan.shard.start, None, plan.shard.step), plan.batches
        )
        self._began = time.monotonic()
        self.tally = Tally()
        self.seconds = 0.0

    def run(self) -> None:
        """Raise KeyboardInterrupt once the workers have stopped, if there was one."""
        try:
            self._in_parallel([self._work] * self._plan.workers)
        finally:
            self.seconds = time.monotonic() - self._began

    def search_releases(self) -> None:
        def search(index: int) -> Callable[[Rig], None]:
            return lambda rig: self._findings.search_releases(rig, index)

        self._in_parallel([search(index) for index in range(len(self._findings.written))])

    def _in_parallel(self, tasks: Sequence[Callable[[Rig], None]]) -> None:
        def with_rig(task: Callable[[Rig], None]) -> None:
            with closing(Backends(self._plan.backend)) as backends:
                task(Rig(self._plan.target, backends, self._stop, self._began + self._plan.seconds))

        with ThreadPoolExecutor(self._plan.workers) as workers:
            try:
                for done in as_completed([workers.submit(with_rig, task) for task in tasks]):
                    done.result()
            except BaseException:
                self._stop.set()
                workers.shutdown(cancel_futures=True)
                raise

    def _work(self, rig: Rig) -> None:
        while not self._stop.is_set():
            with self._lock:
                ground, turn = next(self._turns, (None, 0))
            if not ground:
                return
            try:
                for finding in ground.hunt(rig, str(self._plan.seed), turn, self.tally):
                    self._findings.add(rig, finding, self.tally)
            except Skip as skip:
                if not self.tally.trials:
                    raise
                self.tally.remark(f"a batch was skipped: {skip}")
            self._on_batch()
            if rig.is_late:
                return


def _turns(areas: Sequence[str]) -> Iterator[tuple[Ground, int]]:
    families = [each for each in FAMILIES if each in areas]
    programs, placement = ProgramGround(families), PlacementGround()
    program_turns = count()
    for lap in count():
        if families:
            yield from ((programs, turn) for turn in islice(program_turns, _PROGRAM_TURNS))
        if PLACEMENT in areas:
            yield placement, lap
