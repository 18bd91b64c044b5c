"""The interface of `multiprocessing.pool`, on the executors of `mpi4py.futures`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from functools import partial
from itertools import chain
from threading import Event
from typing import Any, Generic, Self, TypeVar

from .. import futures
from ..futures.pool import chunks_of, run_chunk

__all__ = ["ApplyResult", "AsyncResult", "MapResult", "Pool", "ThreadPool"]

T = TypeVar("T")
Function = Callable[..., Any]
Callback = Callable[[Any], object] | None

_CHUNKS_PER_WORKER = 4


class AsyncResult(Generic[T]):
    """It is ready once its callback has run."""

    def __init__(self, future: Future[T], callback: Callback = None, error_callback: Callback = None) -> None:
        self.future = future
        self._ready = Event()
        future.add_done_callback(partial(self._finish, callback, error_callback))

    def _finish(self, callback: Callback, error_callback: Callback, future: Future[T]) -> None:
        try:
            if future.cancelled():
                return
            if (error := future.exception()) is None:
                if callback:
                    callback(future.result())
            elif error_callback:
                error_callback(error)
        finally:
            self._ready.set()

    def wait(self, timeout: float | None = None) -> None:
        self._ready.wait(timeout)

    def get(self, timeout: float | None = None) -> T:
        if not self._ready.wait(timeout):
            raise TimeoutError(f"there is no result after {timeout} seconds")
        try:
            return self.future.result()
        except CancelledError:
            raise TimeoutError("the pool was terminated before the task ran") from None

    def ready(self) -> bool:
        return self._ready.is_set()

    def successful(self) -> bool:
        if not self.ready():
            raise ValueError("the result is not ready")
        return not self.future.cancelled() and self.future.exception() is None


class ApplyResult(AsyncResult[T]):
    pass


class MapResult(AsyncResult[list[T]]):
    pass


class Pool:
    Executor = futures.MPIPoolExecutor

    def __init__(
        self,
        processes: int | None = None,
        initializer: Function | None = None,
        initargs: Iterable[Any] = (),
        **kwargs: Any,
    ) -> None:
        for name in ("maxtasksperchild", "context"):
            if kwargs.pop(name, None) is not None:
                warnings.warn(f"the argument {name} has no effect", UserWarning, 2)
        self.executor = self.Executor(processes, initializer=initializer, initargs=initargs, **kwargs)

    def apply(self, func: Function, args: Iterable[Any] = (), kwds: Mapping[str, Any] | None = None) -> Any:
        return self.apply_async(func, args, kwds).get()

    def apply_async(
        self,
        func: Function,
        args: Iterable[Any] = (),
        kwds: Mapping[str, Any] | None = None,
        callback: Callback = None,
        error_callback: Callback = None,
    ) -> ApplyResult[Any]:
        return ApplyResult(self.executor.submit(func, *args, **kwds or {}), callback, error_callback)

    def map(self, func: Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return self.starmap(func, zip(iterable), chunksize)

    def map_async(
        self,
        func: Function,
        iterable: Iterable[Any],
        chunksize: int | None = None,
        callback: Callback = None,
        error_callback: Callback = None,
    ) -> MapResult[Any]:
        return self.starmap_async(func, zip(iterable), chunksize, callback, error_callback)

    def imap(self, func: Function, iterable: Iterable[Any], chunksize: int = 1) -> Iterator[Any]:
        return self.istarmap(func, zip(iterable), chunksize)

    def imap_unordered(self, func: Function, iterable: Iterable[Any], chunksize: int = 1) -> Iterator[Any]:
        return self.istarmap_unordered(func, zip(iterable), chunksize)

    def starmap(self, func: Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return self.starmap_async(func, iterable, chunksize).get()

    def starmap_async(
        self,
        func: Function,
        iterable: Iterable[Any],
        chunksize: int | None = None,
        callback: Callback = None,
        error_callback: Callback = None,
    ) -> MapResult[Any]:
        calls = list(iterable)
        if chunksize is None:
            workers = self.executor.num_workers or 1
            chunksize = len(calls) // (_CHUNKS_PER_WORKER * workers) + 1
        tasks = [self.executor.submit(run_chunk, func, chunk) for chunk in chunks_of(calls, chunksize)]
        joined = futures.compose(futures.collect(tasks), lambda results: list(chain.from_iterable(results)))
        return MapResult(joined, callback, error_callback)

    def istarmap(self, func: Function, iterable: Iterable[Any], chunksize: int = 1) -> Iterator[Any]:
        return self.executor.starmap(func, iterable, chunksize=chunksize)

    def istarmap_unordered(
        self, func: Function, iterable: Iterable[Any], chunksize: int = 1
    ) -> Iterator[Any]:
        return self.executor.starmap(func, iterable, chunksize=chunksize, unordered=True)

    def close(self) -> None:
        self.executor.shutdown(wait=False)

    def terminate(self) -> None:
        self.executor.shutdown(wait=False, cancel_futures=True)

    def join(self) -> None:
        self.executor.shutdown(wait=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.terminate()


class ThreadPool(Pool):
    Executor = futures.ThreadPoolExecutor
