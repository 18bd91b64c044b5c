"""osc/sm: windows in one shared segment, which every rank loads from and stores to directly.

The segment begins with two counters per rank: the holders of its lock, and how many of its threads wait for a
lock. `flock` on the segment's file guards the counters and every access. As a system call it also orders
memory on any CPU. A rank that waits for a lock sleeps until whoever unlocks sends it a message.
"""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mpibed_runtime.coll.algorithms.buffers import cut
from mpibed_runtime.core.collectives import allgathered
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.memory import SharedSegment, round_up
from mpibed_runtime.core.request import ANY_SOURCE, COMPLETED, Request
from mpibed_runtime.core.selection import Declined, Offer
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.osc.base.memory import Access, Flavor
from mpibed_runtime.osc.base.module import (
    GRANT,
    OscComponent,
    OscModule,
    WindowSpec,
    lock_admits,
    lock_weight,
)

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

PRIORITY = Parameter(
    "osc_sm_priority", 100, "Priority of osc/sm", exists=lambda series: not series.osc.sm_fixed_priority
)

_COUNTER_BYTES_PER_RANK = 16
_CACHE_LINE = 64


class OscSm(OscComponent):
    def query(self, comm: Communicator, flavor: Flavor) -> Offer:
        profile = self.process.series.osc
        if flavor not in (Flavor.ALLOCATE, Flavor.SHARED):
            raise Declined("it must allocate the memory itself")
        if not comm.on_one_node and not (flavor is Flavor.SHARED and profile.sm_bids_on_any_shared_window):
            raise Declined("the ranks are on several nodes")
        priority = profile.sm_fixed_priority or self.process.variables.get(PRIORITY)
        return Offer(priority, "the ranks share a node" if flavor is Flavor.ALLOCATE else "a shared window")

    def select(self, comm: Communicator, spec: WindowSpec) -> OscModule:
        return SharedModule(comm, spec)


class SharedModule(OscModule):
    def __init__(self, comm: Communicator, spec: WindowSpec) -> None:
        if not comm.on_one_node:
            raise MpiError(ErrorClass.RMA_SHARED, "the ranks are on several nodes")
        sizes = [size for (size,) in allgathered(comm, [spec.size])]
        counter_bytes = _COUNTER_BYTES_PER_RANK * comm.size
        header = round_up(counter_bytes, _CACHE_LINE)
        segment = SharedSegment(comm, "osc_sm", header + sum(sizes))
        self._file = os.open(segment.path, os.O_RDWR)
        counters = segment.memory[:counter_bytes].cast("q")
        self._holders, self._waiting = counters[: comm.size], counters[comm.size :]
        self._parts = cut(segment.memory[header:], sizes)
        super().__init__(comm, self._parts[comm.rank], spec.disp_unit)
        # The allgather in `OscModule.__init__` shows that every rank has opened the file, so its name can go.
        if comm.rank == 0:
            segment.unlink()

    def start(self, rank: int, access: Access, data: memoryview, result: memoryview) -> Request:
        with self._guard():
            old = access.perform(data, self._parts[rank])
        result[: len(old)] = old[: len(result)]
        return COMPLETED

    def lock(self, rank: int, exclusive: bool) -> None:
        while True:
            with self._guard():
                if lock_admits(self._holders[rank], exclusive):
                    self._holders[rank] += lock_weight(exclusive)
                    return
                self._waiting[self.comm.rank] += 1
            self.await_lock(rank, self.comm.pml.irecv(None, ANY_SOURCE, GRANT, self.comm))

    def unlock(self, rank: int, exclusive: bool) -> None:
        with self._guard():
            self._holders[rank] -= lock_weight(exclusive)
            # Wake every waiting thread, with one message each. Each then tries its lock again.
            waiters = [waiter for waiter, threads in enumerate(self._waiting) for _ in range(threads)]
            for waiter in waiters:
                self._waiting[waiter] = 0
        for waiter in waiters:
            self.comm.pml.send(b"", waiter, GRANT, self.comm)

    def memory_of(self, rank: int) -> memoryview:
        return self._parts[rank]

    def sync(self) -> None:
        with self._guard():
            pass  # taking the guard is the memory fence
        super().sync()

    def free(self) -> None:
        os.close(self._file)  # the mapping lasts while the program holds a view of it

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self.comm.process.progress.lock:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._file, fcntl.LOCK_UN)


COMPONENT = OscSm
