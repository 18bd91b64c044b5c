"""Runs many cases, several at a time, and keeps what has finished even if it is interrupted.

Workers are threads: they mostly wait for nodes, and they die with the harness, which is what tells their
back ends to clean up.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache

from mpibed.backends import Backends
from mpibed.results import Prediction, Run
from mpibed.results.budget import Budget
from mpibed.results.sweeps import is_open, settled, verdict_of
from mpibed.running.cases import run_case
from mpibed.running.options import PLAIN, Options
from mpibed.running.planning import Planned
from mpibed.support import limits

_STOP_SECONDS = 10


class Suite:
    """`whole` is the plan of which `planned` is a part, such as a shard.

    If the runs of the part cannot settle a sweep, others of that sweep are tried, and are not reported.
    """

    def __init__(
        self,
        planned: Sequence[Planned],
        backend: str,
        predict: Prediction | None,
        on_run: Callable[[Run], None],
        env: Mapping[str, str] | None = None,
        options: Options = PLAIN,
        *,
        whole: Iterable[Planned] = (),
        exit_first: bool = False,
    ) -> None:
        self._planned = planned
        self._waiting = deque(planned)
        self._sweeps: dict[tuple[str, str], list[Planned]] = {}
        for each in whole or planned:
            self._sweeps.setdefault(each.sweep, []).append(each)
        self._unfinished = Counter(each.sweep for each in planned)
        self._exit_first = exit_first
        self._backend = backend
        self._predict = predict
        self._on_run = on_run
        self._env = env
        self._options = options
        self._budget = Budget(limits.KEPT_BYTES, len(planned))
        self._finished: dict[str, Run] = {}  # by label
        self._lock = threading.Lock()
        self._stop = threading.Event()

    @property
    def runs(self) -> list[Run]:
        """The finished runs, in the order in which they were planned."""
        with self._lock:
            return self._settled(self._planned)

    def _settled(self, planned: Iterable[Planned]) -> list[Run]:
        @cache
        def sweep(key: tuple[str, str]) -> list[Run | None]:
            return [self._finished.get(each.label) for each in self._sweeps[key]]

        return [
            settled(run, sweep(each.sweep)) for each in planned if (run := self._finished.get(each.label))
        ]

    def run(self, workers: int) -> None:
        """Work through the plan. The calling thread is one of the workers."""
        # Wait on events. If Ctrl-C interrupts `Thread.join`, Python marks a running thread as finished.
        ended = [threading.Event() for _ in range(min(workers, len(self._waiting)) - 1)]
        try:
            for event in ended:
                threading.Thread(target=self._help, args=[event], daemon=True).start()
            self._work()
            for event in ended:
                event.wait()
        finally:
            self._stop.set()
            # A worker in the middle of an install does not notice; the harness's exit ends it.
            deadline = time.monotonic() + _STOP_SECONDS
            for event in ended:
                event.wait(max(0, deadline - time.monotonic()))

    def _help(self, ended: threading.Event) -> None:
        try:
            with suppress(KeyboardInterrupt):
                self._work()
        finally:
            ended.set()

    def _work(self) -> None:
        with closing(Backends(self._backend)) as backends:
            while not self._stop.is_set():
                try:
                    planned = self._waiting.popleft()
                except IndexError:
                    return
                run = self._run(planned, backends, self._options)
                with self._lock:
                    self._finished[planned.label] = run = self._budget.fit(run)
                    self._unfinished[planned.sweep] -= 1
                    is_last = not self._unfinished[planned.sweep]
                    self._on_run(self._settled([planned])[0] if is_open(run) else run)
                if is_last:
                    self._settle(self._sweeps[planned.sweep], backends)
                if self._exit_first and self._has_failed(planned.sweep):
                    self._waiting.clear()

    def _has_failed(self, sweep: tuple[str, str]) -> bool:
        with self._lock:
            return any(
                run.troubled for run in self._settled(each for each in self._planned if each.sweep == sweep)
            )

    def _run(self, planned: Planned, backends: Backends, options: Options) -> Run:
        run = run_case(
            *planned, backends, predict=self._predict, env=self._env, stop=self._stop, options=options
        )
        if self._stop.is_set():  # the interrupt may have changed its outcome, so it is not kept
            raise KeyboardInterrupt
        return run

    def _settle(self, sweep: list[Planned], backends: Backends) -> None:
        """Try the combinations that are not in this part, for as long as a status depends on them."""
        unseen = replace(self._options, keep=None, echo=None, on_attempt=None)
        for other in [each for each in sweep if each.label not in self._finished]:
            runs = [run for each in sweep if (run := self._finished.get(each.label))]
            if not any(map(is_open, runs)) or any(run.outcome == "reproduced" for run in runs):
                return
            run = verdict_of(self._run(other, backends, unseen))
            with self._lock:
                self._finished[other.label] = run
