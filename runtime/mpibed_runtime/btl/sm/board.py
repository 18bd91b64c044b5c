"""How one rank tells another that a counter has grown: bytes written to a ring, or bytes read from one.

Each rank has a board of counters in shared memory, and a named pipe as its doorbell.

Python has no memory fences. A shared counter is therefore safe only on a CPU that keeps stores in order and
loads in order, as x86 does. There a rank polls its board, and peers ring its doorbell only while it sleeps.

On any other CPU each new value goes through the doorbell, into a private copy of the board. The kernel's
locking makes the ring's contents visible before the value arrives, and a rank reads no further than that.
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

_OPEN_DOORBELLS = 64  # the most that a rank keeps open, to save descriptors
_SLOT_BITS = 16  # a token in a doorbell is one word: the counter's slot in the low bits, its value above
_WORD = 8


class Board:
    """One rank's counters: a head for each rank that sends to it, then a credit for each that it sends to."""

    def __init__(self, segment: RingSegment, rank: int, polled: bool) -> None:
        self._segment = segment
        self._polled = polled
        shared = segment.board(rank, reserve=True)
        self.memory = shared if polled else memoryview(bytearray(len(shared)))
        self.counters = self.memory.cast("Q")
        self._asleep_slot = 2 * segment.ranks
        self._doorbells: dict[int, int] = {}
        # For each peer whose doorbell is full: its descriptor, and the values still to send, by slot.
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
            # Even x86 may read the flag below before the store above is visible, and the peer would then
            # sleep through this value. Taking a lock acts as the memory fence that prevents it.
            lock()
            unlock()
            if counters[asleep]:
                _write_token(self._doorbell_of(peer), slot, value)  # if the pipe is full, it wakes anyway

        return publish

    def set_asleep(self, asleep: bool) -> None:
        self.counters[self._asleep_slot] = asleep
        # The counterpart of the fence in `publish`: peers must see the flag before this rank polls again.
        self._lock()
        self._unlock()

    def close(self) -> None:
        PROGRESS.remove_reader(self._doorbell)
        stalled = [descriptor for descriptor, _ in self._stalled.values()]
        for descriptor in (self._doorbell, *self._doorbells.values(), *stalled):
            PROGRESS.remove_writer(descriptor)
            os.close(descriptor)

    def _answer(self) -> None:
        # A read never ends inside a token: writes to a pipe this small are atomic, and the size is in words.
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
                # A pipe that is open for reading and writing never reports an end of file or raises SIGPIPE.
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
