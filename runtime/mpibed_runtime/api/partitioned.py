"""Partitioned communication, built on the pml's internal tags.

`Psend_init` announces a channel to its peer, which pairs announcements with its `Precv_init` calls in
order, by source and tag. Each partition then travels on the channel's own tag, with its number in front.
The two sides may divide the message differently.
"""

from __future__ import annotations

import struct
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mpibed_runtime.api.handle import Handle
from mpibed_runtime.api.request_objects import PersistentObject
from mpibed_runtime.api.specs import BufferRegion
from mpibed_runtime.core import request as core
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.progress import PROGRESS

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

# Collectives use the tags above this one. Channels take those below it.
_ANNOUNCE_TAG = -(2**30) - 1
_CHANNELS = 2**29
_ANNOUNCEMENT = struct.Struct("4q")  # the program's tag, the channel's tag, partitions, bytes
_NUMBER = struct.Struct("q")


class Channels:
    """The partitioned operations of one communicator."""

    def __init__(self, comm: Communicator) -> None:
        self.comm = comm
        self._announced = 0
        # By source, then by tag: announcements that no receive has taken, and receives that lack one.
        self._unclaimed: dict[int, dict[int, deque[tuple[int, ...]]]] = defaultdict(
            lambda: defaultdict(deque)
        )
        self._unpaired: dict[int, list[PartitionedReceive]] = defaultdict(list)

    def announce(self, dest: int, tag: int, partitions: int, nbytes: int) -> int:
        with PROGRESS.lock:
            channel = _ANNOUNCE_TAG - 1 - self._announced % _CHANNELS
            self._announced += 1
            self.comm.pml.isend(
                _ANNOUNCEMENT.pack(tag, channel, partitions, nbytes), dest, _ANNOUNCE_TAG, self.comm
            )
        return channel

    def pair(self, receive: PartitionedReceive) -> None:
        with PROGRESS.lock:
            if unclaimed := self._unclaimed[receive.peer][receive.tag]:
                receive.connect(*unclaimed.popleft())
            else:
                self._unpaired[receive.peer].append(receive)
                self._listen(receive.peer)

    def _listen(self, source: int) -> None:
        self.comm.pml.irecv(None, source, _ANNOUNCE_TAG, self.comm).on_complete(self._heard)

    def _heard(self, message: core.Request) -> None:
        tag, *channel = _ANNOUNCEMENT.unpack(message.data)
        unpaired = self._unpaired[message.source]
        if receive := next((each for each in unpaired if each.tag == tag), None):
            unpaired.remove(receive)
            receive.connect(*channel)
        else:
            self._unclaimed[message.source][tag].append(tuple(channel))
            self._listen(message.source)


class _Partitioned(PersistentObject):
    kind: str

    def __init__(
        self, owner: Handle[Any], whole: BufferRegion, partitions: int, envelope: Sequence[Any]
    ) -> None:
        super().__init__(self._begin, owner)
        self.peer, self.tag, self.comm = envelope
        self.parts, self.nbytes = whole.split(partitions), len(whole.data)
        self._round = core.COMPLETED
        self._left = 0  # the messages of this round that have yet to complete; each Start begins a round

    @property
    def was_started(self) -> bool:
        return self._round is not core.COMPLETED

    def _begin(self) -> core.Request:
        self._round = each = core.Request()
        each.kind, each.comm, each.peer = self.kind, self.comm, self.peer
        each.source, each.tag, each.size = self.peer, self.tag, self.nbytes
        with PROGRESS.lock:
            self._open_round()
        return each

    def _open_round(self) -> None:
        raise NotImplementedError

    def free(self) -> None:
        # Break the reference cycle now. While this object lives, the program cannot resize its buffer.
        del self.begin

    def _count(self, message: core.Request) -> None:
        self._left -= 1
        if not self._left:
            self._round.complete(message.error)

    def _check(self, partition: int) -> None:
        if not 0 <= partition < len(self.parts):
            raise MpiError(ErrorClass.ARG, f"partition {partition} is outside 0..{len(self.parts) - 1}")


class PartitionedSend(_Partitioned):
    kind = "send"
    _unsent: frozenset[int] | set[int] = frozenset()

    def open(self, channels: Channels) -> None:
        self._channel = channels.announce(self.peer, self.tag, len(self.parts), self.nbytes)

    def _open_round(self) -> None:
        self._unsent, self._left = set(range(len(self.parts))), len(self.parts)

    def mark_ready(self, partition: int) -> None:
        self._check(partition)
        with PROGRESS.lock:
            if partition not in self._unsent:
                raise MpiError(
                    ErrorClass.REQUEST, f"partition {partition} is ready already, or Start is missing"
                )
            self._unsent -= {partition}
            message = _NUMBER.pack(partition) + self.parts[partition].load()
            self.comm.pml.isend(message, self.peer, self._channel, self.comm).on_complete(self._count)


class PartitionedReceive(_Partitioned):
    kind = "receive"
    _channel = 0  # until the sender's announcement arrives

    def open(self, channels: Channels) -> None:
        if self.peer == core.ANY_SOURCE or self.tag == core.ANY_TAG:
            raise MpiError(ErrorClass.ARG, "a partitioned receive needs an exact source and tag")
        if self.peer == core.PROC_NULL:
            self.nbytes = 0
        else:
            channels.pair(self)

    def connect(self, channel: int, partitions: int, nbytes: int) -> None:
        self._channel, self._sent_parts, self._sent_bytes = channel, partitions, nbytes
        if not self._round.done:
            self._open_round()

    def _open_round(self) -> None:
        if self.peer == core.PROC_NULL:
            self._round.complete()
        elif self._channel and self._sent_bytes != self.nbytes:
            problem = f"the sender has {self._sent_bytes} bytes, and the receiver {self.nbytes}"
            self._round.complete(MpiError(ErrorClass.TRUNCATE, problem))
        elif self._channel:
            # For each partition here, how many of the sender's it still waits for.
            self._missing = [0] * len(self.parts)
            for sent in range(self._sent_parts):
                for index in self._overlapped(sent):
                    self._missing[index] += 1
            self._left = self._sent_parts
            for _ in range(self._sent_parts):
                self.comm.pml.irecv(None, self.peer, self._channel, self.comm).on_complete(self._place)

    def _overlapped(self, sent: int) -> range:
        """Give the partitions here that one of the sender's falls in."""
        ours, theirs = len(self.parts), self._sent_parts
        first = sent * ours // theirs
        end = ((sent + 1) * ours + theirs - 1) // theirs  # rounded up
        return range(first, end)

    def _place(self, message: core.Request) -> None:
        (sent,) = _NUMBER.unpack_from(message.data)
        payload = memoryview(message.data)[_NUMBER.size :]
        for index in self._overlapped(sent):
            part = self.parts[index]
            # Where the payload starts, relative to this partition. It is negative if it starts before it.
            shift = sent * len(payload) - index * len(part.data)
            start, stop = max(shift, 0), min(shift + len(payload), len(part.data))
            part.data[start:stop] = payload[start - shift : stop - shift]
            self._missing[index] -= 1
            if not self._missing[index]:
                part.store()
        self._count(message)

    def has_arrived(self, partition: int) -> bool:
        self._check(partition)
        return self._round.test() or bool(self._channel and not self._missing[partition])
