"""How one rank tells another that a counter has grown: bytes written to a ring, or bytes read from one.

Python has no memory fences, so a counter in shared memory is safe only on a CPU that keeps stores and loads
each in order, as x86 does. There a rank polls its board, and peers ring its doorbell only while it sleeps.
On any other CPU each new value travels through the doorbell, a pipe. The kernel's locking then makes the
ring's contents visible before the value is, and a rank touches only what was so announced.
"""

from __future__ import annotations

import _thread
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from mpibed_runtime.btl.transport import fail_for_descriptors, raise_file_limit
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.mca.parameter import Parameter

if TYPE_CHECKING:
    from mpibed_runtime.btl.sm.segment import RingSegment

POLLING = Parameter(
    "btl_sm_polling",
    True,
    "Poll shared memory on a CPU where that is safe (x86); false announces each fragment through a pipe",
    synonyms=("btl_vader_polling",),
)
STRONGLY_ORDERED = os.uname().machine in ("x86_64", "amd64")

_OPEN_DOORBELLS = 64
_SLOT_BITS = 16
_WORD = 8


class Board:
    """The counters that a rank may trust: a head for each sender, then a credit for each receiver."""

    def __init__(self, segment: RingSegment, rank: int, polled: bool) -> None:
        self._segment = segment
        self._polled = polled
        shared = segment.board(rank, reserve=True)
        self.memory = shared if polled else memoryview(bytearray(len(shared)))
        self.counters = self.memory.cast("Q")
        self._asleep_slot = 2 * segment.ranks
        self._doorbells: dict[int, int] = {}
        self._stalled: dict[int, tuple[int, dict[int, int]]] = {}
        self._doorbell = self._open(rank)
        PROGRESS.add_reader(self._doorbell, self._answer, busy=not polled)
        fence = _thread.allocate_lock()
        self._lock, self._unlock = fence.acquire, fence.release

    def publisher(self, peer: int, slot: int, peer_polls: bool) -> Callable[[int], None]:
        """Make the function that sets one of a peer's counters."""
        if not peer_polls:
            return partial(self._announce, peer, slot)
        counters = self._segment.board(peer).cast("Q")
        asleep, lock, unlock = self._asleep_slot, self._lock, self._unlock

        def publish(value: int) -> None:
            counters[slot] = value
            # Even x86 lets a load pass a store, losing a wake-up. A locked instruction stops it.
            lock()
            unlock()
            if counters[asleep]:
                _write_token(self._doorbell_of(peer), slot, value)  # a full pipe wakes the peer as well

        return publish

    def set_asleep(self, asleep: bool) -> None:
        self.counters[self._asleep_slot] = asleep
        self._lock()
        self._unlock()

    def close(self) -> None:
        PROGRESS.remove_reader(self._doorbell)
        stalled = [descriptor for descriptor, _ in self._stalled.values()]
        for descriptor in (self._doorbell, *self._doorbells.values(), *stalled):
            PROGRESS.remove_writer(descriptor)
            os.close(descriptor)

    def _answer(self) -> None:
        # Each token was written whole, and this asks for a whole number of them.
        tokens = os.read(self._doorbell, 1 << 16)
        if not self._polled:
            for token in memoryview(tokens).cast("Q"):
                self.counters[token % (1 << _SLOT_BITS)] = token >> _SLOT_BITS

    def _announce(self, peer: int, slot: int, value: int) -> None:
        if peer not in self._stalled:
            if _write_token(self._doorbell_of(peer), slot, value):
                return
            self._stalled[peer] = self._doorbells.pop(peer), {}
            PROGRESS.add_writer(self._stalled[peer][0], partial(self._catch_up, peer))
        # Counters only grow, so the latest value stands for those that found the pipe full.
        self._stalled[peer][1][slot] = value

    def _catch_up(self, peer: int) -> None:
        descriptor, values = self._stalled[peer]
        for slot, value in list(values.items()):
            if not _write_token(descriptor, slot, value):
                return
            del values[slot]
        del self._stalled[peer]
        PROGRESS.remove_writer(descriptor)
        os.close(descriptor)

    def _doorbell_of(self, peer: int) -> int:
        if peer not in self._doorbells:
            if len(self._doorbells) == _OPEN_DOORBELLS:
                self._close_oldest()
            self._doorbells[peer] = self._open(peer)
        return self._doorbells[peer]

    def _open(self, rank: int) -> int:
        while True:
            try:
                # Open for both, a pipe never reports an end of file or raises SIGPIPE.
                return os.open(self._segment.doorbell(rank), os.O_RDWR | os.O_NONBLOCK)
            except OSError as error:
                if self._doorbells:
                    self._close_oldest()
                elif not raise_file_limit(error):
                    fail_for_descriptors(self._segment.process, error)

    def _close_oldest(self) -> None:
        os.close(self._doorbells.pop(next(iter(self._doorbells))))


def _write_token(descriptor: int, slot: int, value: int) -> bool:
    try:
        os.write(descriptor, (value << _SLOT_BITS | slot).to_bytes(_WORD, "little"))
    except BlockingIOError:
        return False
    return True
