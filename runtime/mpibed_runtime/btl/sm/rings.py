"""The shared-memory transport: a ring of fragments for each pair of ranks that talk, with one writer each.

A sender publishes its head, the count of bytes written, and a receiver returns credit, the count of bytes
read. A sender without credit queues its fragments, so a flood takes no more shared memory. A fragment is
never split at the end of the ring. Spare room follows the ring's `capacity`, the fragment runs on into it,
and both counts then jump to the start of the next lap.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from mpibed_runtime.btl.sm.board import POLLING, STRONGLY_ORDERED, Board
from mpibed_runtime.btl.sm.segment import RingSegment
from mpibed_runtime.btl.transport import DATA, HEADER, HEADER_SIZE, Bytes, Endpoint, Sink
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import COMPLETED, Request
from mpibed_runtime.pmix.client import Scope

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.smsc.base import Region, Smsc

_pack_header = HEADER.pack_into
_unpack_header = HEADER.unpack_from


class SharedMemory:
    """One rank's rings. `name` is its modex key, and names its segment."""

    def __init__(self, process: Process, name: str, sink: Sink, single_copy: Smsc | None) -> None:
        self._pmix = process.pmix
        self._name = name
        self._sink = sink
        self.single_copy = single_copy
        self.segment = RingSegment(process, name)
        self.max_fragment = self.segment.ring_size // 4
        self.capacity = self.segment.ring_size - self.max_fragment
        self.congested: list[Outgoing] = []  # the rings that have fragments queued for lack of credit
        polled = STRONGLY_ORDERED and process.variables.get(POLLING)
        self.board = Board(self.segment, process.pmix.local_rank, polled)
        self.set_asleep = self.board.set_asleep
        # Heads and tails are each one block of bytes, so one comparison tells whether any ring has new data.
        self._heads = self.board.memory[: 8 * self.segment.ranks]
        self._tails = bytearray(self._heads)
        self._tail_of = memoryview(self._tails).cast("Q")
        self._incoming: dict[int, Incoming] = {}
        process.pmix.put(name, polled, Scope.LOCAL)
        PROGRESS.add_poller(self)

    def endpoint(self, peer: int) -> Endpoint | None:
        peer_polls = self._pmix.get(peer, self._name)
        if peer_polls is None:
            return None
        mine, theirs = self._pmix.local_rank, self._pmix.local_peers.index(peer)
        ring = self.segment.ring(mine, theirs, reserve=True)
        publish = self.board.publisher(theirs, mine, peer_polls)
        return Outgoing(self, peer, ring, publish, self.segment.ranks + theirs)

    def close(self) -> None:
        PROGRESS.remove_poller(self)
        self.board.close()
        self.segment.close()

    def poll(self) -> bool:
        moved = False
        if self.congested:
            for outgoing in self.congested[:]:
                moved |= outgoing.flush()
        if self._tails == self._heads:
            return moved
        heads, tails = self.board.counters, self._tail_of
        for sender, incoming in self._incoming.items():
            if heads[sender] != tails[sender]:
                incoming.drain(heads[sender])
        if self._tails != self._heads:
            self._meet_new_senders()
        return True

    def _meet_new_senders(self) -> None:
        for sender in range(self.segment.ranks):
            if self.board.counters[sender] and sender not in self._incoming:
                mine, peer = self._pmix.local_rank, self._pmix.local_peers[sender]
                peer_polls = self._pmix.get(peer, self._name)
                credit = self.board.publisher(sender, self.segment.ranks + mine, peer_polls)
                ring, tail = self.segment.ring(sender, mine), self._tail_of[sender : sender + 1]
                self._incoming[sender] = Incoming(peer, ring, self.capacity, tail, credit, self._sink)
                self._incoming[sender].drain(self.board.counters[sender])


class Incoming:
    """The reading end of a ring. `tail` is a view of its one counter."""

    def __init__(
        self,
        peer: int,
        ring: memoryview,
        capacity: int,
        tail: memoryview,
        return_credit: Callable[[int], None],
        sink: Sink,
    ) -> None:
        self._peer = peer
        self._ring = ring
        self._capacity = capacity
        self._tail = tail
        self._return_credit = return_credit
        self._credit_due = capacity // 4
        self._sink = sink

    def drain(self, head: int) -> None:
        ring, capacity, tail = self._ring, self._capacity, self._tail[0]
        while tail < head:
            at = tail % capacity
            length, kind, first, second, third = _unpack_header(ring, at)
            end = at + HEADER_SIZE + length
            # This is min(end, capacity), without the cost of a call for each fragment.
            tail += (end if end < capacity else capacity) - at
            self._tail[0] = tail
            PROGRESS.received += 1
            if kind == DATA:
                self._sink.landing(first, second, length)[:] = ring[end - length : end]
                self._sink.landed(first, length)
            else:
                self._sink.deliver(self._peer, kind, first, second, third, ring[end - length : end])
            if tail >= self._credit_due:
                self._credit_due = tail + capacity // 4
                self._return_credit(tail)


class Outgoing(Endpoint):
    """The writing end of a ring."""

    def __init__(
        self,
        owner: SharedMemory,
        peer: int,
        ring: memoryview,
        publish: Callable[[int], None],
        credit_slot: int,
    ) -> None:
        self.max_payload = owner.max_fragment - HEADER_SIZE
        self._owner = owner
        self._ring = ring
        self._capacity = owner.capacity
        self._publish = publish
        self._credit = owner.board.counters[credit_slot : credit_slot + 1]
        self._head = 0
        self._queue: deque[tuple[tuple[int, int, int, int, Bytes], Request]] = deque()
        self._peer_memory = owner.single_copy.endpoint(peer) if owner.single_copy else None

    def send(self, kind: int, first: int, second: int, third: int, payload: Bytes) -> Request:
        PROGRESS.sent += 1
        if not self._queue and self._write(kind, first, second, third, payload):
            return COMPLETED
        if not self._queue and self not in self._owner.congested:
            self._owner.congested.append(self)
        request = Request()
        self._queue.append(((kind, first, second, third, payload), request))
        return request

    def send_bulk(self, handle: int, data: memoryview) -> Request:
        for offset in range(0, len(data), self.max_payload):
            last = self.send(DATA, handle, offset, 0, data[offset : offset + self.max_payload])
        return last

    def expose(self, data: Bytes) -> Region | None:
        return self._owner.single_copy.register(data) if self._owner.single_copy else None

    def fetch(self, target: memoryview, region: Region) -> bool:
        if self._peer_memory is not None:
            try:
                self._peer_memory.copy_from(target, region)
            except OSError:  # Yama or seccomp denies it, so from now on the data goes through the ring
                self._peer_memory = None
        return self._peer_memory is not None

    def flush(self) -> bool:
        """Write the queued fragments that there is now credit for, and say whether there were any."""
        moved = False
        while self._queue and self._write(*self._queue[0][0]):
            moved = True
            self._queue.popleft()[1].complete()
        if not self._queue:
            self._owner.congested.remove(self)
        return moved

    def _write(self, kind: int, first: int, second: int, third: int, payload: Bytes) -> bool:
        head, capacity, length = self._head, self._capacity, len(payload)
        if head + HEADER_SIZE + length - self._credit[0] > capacity:
            return False
        at = head % capacity
        end = at + HEADER_SIZE + length
        _pack_header(self._ring, at, length, kind, first, second, third)
        self._ring[end - length : end] = payload
        head += (end if end < capacity else capacity) - at
        self._head = head
        self._publish(head)
        return True
