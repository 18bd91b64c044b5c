"""Counters, locks and conditions that the ranks of a communicator share. Making or freeing one is collective.

Their state lies in windows. A rank that must wait joins a queue there and then blocks in a receive, so that a
lock which is never released shows as a deadlock.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

from mpibed_runtime.api.comm import COMM_SELF, Intracomm
from mpibed_runtime.api.info import INFO_NULL, Info
from mpibed_runtime.api.op import SUM
from mpibed_runtime.api.win import LOCK_SHARED, Win

__all__ = ["Condition", "Counter", "Mutex", "Semaphore", "Sequential"]

T = TypeVar("T")


class Sequential:
    """A block that the ranks run one after the other."""

    def __init__(self, comm: Intracomm, tag: int = 0) -> None:
        self.comm, self.tag = comm, tag

    def begin(self) -> None:
        if rank := self.comm.Get_rank():
            self.comm.Recv(bytearray(), rank - 1, self.tag)

    def end(self) -> None:
        if (following := self.comm.Get_rank() + 1) < self.comm.Get_size():
            self.comm.Send(b"", following, self.tag)

    def __enter__(self) -> Self:
        self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()


def _window_with(values: array[int], comm: Intracomm, info: Info, root: int) -> Win:
    owns = comm.Get_rank() == root
    window = Win.Allocate(len(values) * values.itemsize if owns else 0, values.itemsize, info, comm)
    if owns:
        window.Lock(root)
        window.Put(values, root)
        window.Unlock(root)
    comm.Barrier()
    return window


def _check_live(window: Win) -> None:
    if not window:
        raise RuntimeError("this object was freed")


class Counter:
    def __init__(
        self,
        start: int = 0,
        step: int = 1,
        *,
        typecode: str = "i",
        comm: Intracomm = COMM_SELF,
        info: Info = INFO_NULL,
        root: int = 0,
    ) -> None:
        self._step, self._typecode, self._root = step, typecode, root
        self._window = _window_with(array(typecode, [start]), comm, info, root)

    def next(self, incr: int | None = None) -> int:
        """Give the value, and add to it in the same atomic step."""
        _check_live(self._window)
        amount, before = (array(self._typecode, [self._step if incr is None else incr]) for _ in range(2))
        self._window.Lock(self._root, LOCK_SHARED)
        self._window.Fetch_and_op(amount, before, self._root, op=SUM)
        self._window.Unlock(self._root)
        return before[0]

    def free(self) -> None:
        self._window.free()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> int:
        return self.next()


class _Queue:
    """The ranks that sleep, in order of arrival. Rank 0 keeps their number, and then the ranks."""

    def __init__(self, comm: Intracomm, info: Info) -> None:
        self.comm = comm.Dup()
        self.rank = comm.Get_rank()
        self._table = array("i", [0] * (comm.Get_size() + 1))
        self.window = _window_with(self._table, comm, info, 0)

    @contextmanager
    def edit(self) -> Iterator[list[int]]:
        """Lend the list of sleepers, to one rank at a time. Those that are taken off it wake."""
        _check_live(self.window)
        self.window.Lock(0)
        try:
            self.window.Get(self._table, 0)
            self.window.Flush(0)
            before = self._table[1 : 1 + self._table[0]].tolist()
            yield (sleepers := before[:])
            self.window.Put(array("i", [len(sleepers), *sleepers]), 0)
        finally:
            self.window.Unlock(0)
        for rank in set(before) - set(sleepers):
            self.comm.Send(b"", rank)

    def sleep(self) -> None:
        self.comm.Recv(bytearray())

    def free(self) -> None:
        self.window.free()
        self.comm.free()


class _Lock(ABC):
    @abstractmethod
    def acquire(self, blocking: bool = True) -> bool: ...

    @abstractmethod
    def release(self) -> None: ...

    def __enter__(self) -> Self:
        self.acquire()
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()


class Semaphore(_Lock):
    """Ranks get their turns in the order in which they asked."""

    def __init__(
        self, value: int = 1, *, bounded: bool = True, comm: Intracomm = COMM_SELF, info: Info = INFO_NULL
    ) -> None:
        if value < 0:
            raise ValueError(f"a semaphore cannot start at {value}")
        self._limit, self._bounded = value, bounded
        self._counter = Counter(value, comm=comm, info=info)  # changed only while the queue is held
        self._queue = _Queue(comm, info)

    def acquire(self, blocking: bool = True) -> bool:
        with self._queue.edit() as sleepers:
            if self._counter.next(0):
                self._counter.next(-1)
                return True
            if not blocking:
                return False
            sleepers.append(self._queue.rank)
        self._queue.sleep()
        return True

    def release(self, n: int = 1) -> None:
        if n < 1:
            raise ValueError(f"cannot release a semaphore {n} times")
        with self._queue.edit() as sleepers:
            if self._bounded and self._counter.next(0) + n > self._limit:
                raise ValueError("the semaphore was released more often than it was acquired")
            self._counter.next(max(n - len(sleepers), 0))
            del sleepers[:n]

    def free(self) -> None:
        self._queue.free()
        self._counter.free()


class Mutex(_Lock):
    def __init__(
        self, *, recursive: bool = False, comm: Intracomm = COMM_SELF, info: Info = INFO_NULL
    ) -> None:
        self._recursive = recursive
        self._depth = 0
        self._turn = Semaphore(comm=comm, info=info)

    def acquire(self, blocking: bool = True) -> bool:
        if self.locked() and not self._recursive:
            raise RuntimeError("this rank holds the mutex already, and it is not recursive")
        if self._depth or self._turn.acquire(blocking):
            self._depth += 1
        return self.locked()

    def release(self) -> None:
        if not self.locked():
            raise RuntimeError("this rank does not hold the mutex")
        self._depth -= 1
        if not self._depth:
            self._turn.release()

    def locked(self) -> bool:
        """Tell whether this rank holds the mutex."""
        return self.count() > 0

    def count(self) -> int:
        _check_live(self._turn._queue.window)
        return self._depth

    def free(self) -> None:
        self._let_go()
        self._turn.free()

    def _let_go(self) -> int:
        """Release the mutex however often it was acquired, and give that number."""
        depth, self._depth = self._depth, 0
        if depth:
            self._turn.release()
        return depth


class Condition(_Lock):
    def __init__(
        self,
        mutex: Mutex | None = None,
        *,
        recursive: bool = True,
        comm: Intracomm = COMM_SELF,
        info: Info = INFO_NULL,
    ) -> None:
        self._owns_mutex = mutex is None
        self._mutex = mutex or Mutex(recursive=recursive, comm=comm, info=info)
        self._queue = _Queue(self._mutex._turn._queue.comm, info)

    def acquire(self, blocking: bool = True) -> bool:
        _check_live(self._queue.window)
        return self._mutex.acquire(blocking)

    def release(self) -> None:
        _check_live(self._queue.window)
        self._mutex.release()

    def locked(self) -> bool:
        _check_live(self._queue.window)
        return self._mutex.locked()

    def wait(self) -> bool:
        self._check_held()
        with self._queue.edit() as sleepers:
            sleepers.append(self._queue.rank)
        depth = self._mutex._let_go()
        self._queue.sleep()
        for _ in range(depth):
            self._mutex.acquire()
        return True

    def wait_for(self, predicate: Callable[[], T]) -> T:
        self._check_held()
        while not (result := predicate()):
            self.wait()
        return result

    def notify(self, n: int = 1) -> int:
        """Wake at most `n` ranks, and say how many woke."""
        self._check_held()
        with self._queue.edit() as sleepers:
            woken = max(min(n, len(sleepers)), 0)
            del sleepers[:woken]
        return woken

    def notify_all(self) -> int:
        self._check_held()
        return self.notify(self._queue.comm.Get_size())

    def free(self) -> None:
        self._mutex._let_go()
        self._queue.free()
        if self._owns_mutex:
            self._mutex.free()

    def _check_held(self) -> None:
        if not self.locked():
            raise RuntimeError("acquire the condition before waiting on it or notifying it")
