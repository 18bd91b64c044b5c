"""Runs many cases, several at a time, and keeps what has finished even if it is interrupted.

Workers are threads: they mostly wait for nodes, and they die with the harness, which is what tells their
back ends to clean up.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress

from mpibed.backends import Backends
from mpibed.results import Prediction, Run
from mpibed.results.budget import Budget
from mpibed.running.cases import run_case
from mpibed.running.options import PLAIN, Options
from mpibed.running.planning import Planned
from mpibed.support import limits

_STOP_SECONDS = 10


class Suite:
    def __init__(
        self,
        planned: Sequence[Planned],
        backend: str,
        predict: Prediction | None,
        on_run: Callable[[Run], None],
        env: Mapping[str, str] | None = None,
        options: Options = PLAIN,
    ) -> None:
        self._waiting = deque(enumerate(planned))
        self._backend = backend
        self._predict = predict
        self._on_run = on_run
        self._env = env
        self._options = options
        self._budget = Budget(limits.KEPT_BYTES, len(planned))
        self._finished: dict[int, Run] = {}
        self._lock = threading.Lock()
        self._stop = threading.Event()

    @property
    def runs(self) -> list[Run]:
        """The finished runs, in the order in which they were planned."""
        with self._lock:
            return [self._finished[index] for index in sorted(self._finished)]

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
                    index, (case, target) = self._waiting.popleft()
                except IndexError:
                    return
                run = run_case(
                    case,
                    target,
                    backends,
                    predict=self._predict,
                    env=self._env,
                    stop=self._stop,
                    options=self._options,
                )
                if self._stop.is_set():  # the interrupt may have changed its outcome, so it is not kept
                    return
                with self._lock:
                    self._finished[index] = run = self._budget.fit(run)
                    self._on_run(run)
