"""The executors. Each is a pool of threads; where the workers are ranks, a thread waits for each."""

from __future__ import annotations

import concurrent.futures as standard
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from threading import RLock, Thread
from time import monotonic
from typing import Any, Self

from mpibed_runtime.api.comm import COMM_WORLD, Intracomm

from .workers import Workers

Function = Callable[..., Any]


def chunks_of(calls: Iterable[Any], size: int) -> Iterator[list[Any]]:
    if size < 1:
        raise ValueError(f"chunksize must be at least 1, not {size}")
    remaining = iter(calls)
    return iter(lambda: list(islice(remaining, size)), [])


def run_chunk(function: Function, calls: list[Any]) -> list[Any]:
    return [function(*args) for args in calls]


class MPIPoolExecutor(standard.Executor):
    """It starts its workers at the first task."""

    Future = Future

    def __init__(
        self,
        max_workers: int | None = None,
        initializer: Function | None = None,
        initargs: Iterable[Any] = (),
        **kwargs: Any,
    ) -> None:
        if max_workers is not None and max_workers < 1:
            raise ValueError(f"max_workers must be at least 1, not {max_workers}")
        if initializer is not None and not callable(initializer):
            raise TypeError(f"the initializer {initializer!r} cannot be called")
        self._size = max_workers or int(os.environ.get("MPI4PY_FUTURES_MAX_WORKERS") or 0)
        self._initializer, self._initargs, self._options = initializer, tuple(initargs), kwargs
        self._workers: Workers | None = None
        self._threads: standard.ThreadPoolExecutor | None = None
        self._closing: Thread | None = None
        self._failure: Exception | None = None
        self._lock = RLock()

    def _find_workers(self) -> Workers | None:
        """Give the ranks that will run the tasks, or None to run them in this process."""
        return Workers.shared or Workers.spawn(self._size, self._options)

    def _started(self) -> standard.ThreadPoolExecutor:
        with self._lock:
            if self._closing:
                raise RuntimeError("the executor was shut down")
            if self._threads is None:
                self._threads = self._start()
            return self._threads

    def _start(self) -> standard.ThreadPoolExecutor:
        initializer, keywords = self._initializer, self._options.get("initkwargs") or {}
        is_given = self._workers is not None  # such ranks run the program themselves
        workers = self._workers = self._workers or self._find_workers()
        if workers is None:
            self._size = self._size or os.cpu_count() or 1
            begin = (lambda: initializer(*self._initargs, **keywords)) if initializer else None
            return standard.ThreadPoolExecutor(self._size, initializer=begin)
        self._size = workers.size
        try:
            workers.prepare(self._options, import_main=self._options.get("main", True) and not is_given)
            if initializer:
                workers.call_on_each(initializer, *self._initargs, **keywords)
        except Exception as error:
            self._failure = error
        return standard.ThreadPoolExecutor(workers.size)

    def _run(self, function: Function, args: Any, kwargs: Any) -> Any:
        if self._failure:
            raise BrokenExecutor("a worker failed to import the program or to initialize") from self._failure
        return self._workers.call(function, *args, **kwargs) if self._workers else function(*args, **kwargs)

    @property
    def num_workers(self) -> int:
        return 0 if self._closing else self.bootup()._size

    def bootup(self, wait: bool = True) -> Self:
        self._started()
        return self

    def submit(self, fn: Function, /, *args: Any, **kwargs: Any) -> standard.Future[Any]:
        return self._started().submit(self._run, fn, args, kwargs)

    def map(
        self,
        fn: Function,
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        buffersize: int | None = None,
        unordered: bool = False,
    ) -> Iterator[Any]:
        return self.starmap(fn, zip(*iterables, strict=False), timeout, chunksize, buffersize, unordered)

    def starmap(
        self,
        fn: Function,
        iterable: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        buffersize: int | None = None,
        unordered: bool = False,
    ) -> Iterator[Any]:
        if buffersize is not None and buffersize < 1:
            raise ValueError(f"buffersize must be at least 1, not {buffersize}")
        deadline = None if timeout is None else monotonic() + timeout
        later = (self.submit(run_chunk, fn, chunk) for chunk in chunks_of(iterable, chunksize))
        return chain.from_iterable(_results(deque(islice(later, buffersize)), later, deadline, unordered))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            if self._threads:
                self._threads.shutdown(wait=False, cancel_futures=cancel_futures)
            if self._closing is None:
                self._closing = Thread(target=self._close)
                self._closing.start()
        if wait:
            self._closing.join()

    def _close(self) -> None:
        if self._threads:
            self._threads.shutdown()
        if self._workers and self._workers is not Workers.shared:
            self._workers.stop()


def _results(
    running: deque[Future[Any]], later: Iterator[Future[Any]], deadline: float | None, unordered: bool
) -> Iterator[Any]:
    """Yield the results of the running tasks, and submit one of the later ones for each."""
    try:
        while running:
            timeout = None if deadline is None else deadline - monotonic()
            task = next(standard.as_completed(running, timeout)) if unordered else running[0]
            result = task.result(timeout)
            running.remove(task)
            running.extend(islice(later, 1))
            yield result
    finally:
        for task in running:
            task.cancel()


class ProcessPoolExecutor(MPIPoolExecutor):
    """It spawns workers of its own even under `python -m mpi4py.futures`."""

    def _find_workers(self) -> Workers | None:
        return Workers.spawn(self._size, self._options)


class ThreadPoolExecutor(MPIPoolExecutor):
    def _find_workers(self) -> Workers | None:
        return None


class MPICommExecutor:
    """A collective block. The root gets an executor; the others serve it, and get None when it is done."""

    def __init__(self, comm: Intracomm | None = COMM_WORLD, root: int = 0, **kwargs: Any) -> None:
        self._comm = COMM_WORLD if comm is None else comm
        if self._comm.Is_inter() or not 0 <= root < self._comm.Get_size():
            raise ValueError(f"expected an intracommunicator that has a rank {root}")
        self._root, self._options = root, kwargs
        self._executor: MPIPoolExecutor | None = None

    def __enter__(self) -> MPIPoolExecutor | None:
        if Workers.shared:  # the other ranks are not running the program
            self._executor = MPIPoolExecutor(**self._options)
        elif self._comm.Get_size() == 1:
            self._executor = ThreadPoolExecutor(**{**self._options, "max_workers": 1})
        elif workers := Workers.split_from(self._comm, self._root):
            self._executor = MPIPoolExecutor(**self._options)
            self._executor._workers = workers
        return self._executor

    def __exit__(self, *exception: object) -> None:
        if self._executor:
            self._executor.shutdown()
