"""Matching: the receives that wait for a message, and the messages that wait for a receive.

Fragments from one sender arrive in order, so the first match in either queue is the one that MPI asks for.
"""

from __future__ import annotations

from collections import deque
from itertools import count
from typing import TYPE_CHECKING

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import ANY_SOURCE, ANY_TAG, Envelope, Request

if TYPE_CHECKING:
    from mpibed_runtime.btl.transport import Bytes
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.smsc.base import Region

_arrivals = count()


class IncomingMessage(Envelope):
    """A message that no receive has taken yet. `data` is None while its sender still holds the bytes."""

    #: The number under which the sender waits for DONE or PULL, or 0 if it waits for nothing.
    handle = 0
    region: Region | None = None

    def __init__(self, peer: int, source: int, tag: int, size: int, data: bytes | None) -> None:
        self.peer = peer  # the sender's rank in the job
        self.source = source
        self.tag = tag
        self.size = size
        self.data = data
        self.buffered = 0 if data is None else size  # bytes that the library holds for it, at either end
        self.arrival = next(_arrivals)


class Receive(Request):
    kind = "receive"

    def __init__(self, buffer: memoryview | None, source: int, tag: int, comm: Communicator | None) -> None:
        self.buffer = buffer
        self.peer = source
        self.tag = tag
        self.comm = comm
        self.done = False

    def cancel(self) -> None:
        with PROGRESS.lock:
            if self.comm is not None and self in self.comm.pml_state.posted:
                self.comm.pml_state.posted.remove(self)
                self.buffer = None
                self.cancelled = True
                self.complete()

    def fill(self, source: int, tag: int, data: Bytes) -> None:
        """Complete with a whole message."""
        self.source = source
        self.tag = tag
        self.size = size = len(data)
        buffer, self.buffer = self.buffer, None
        if buffer is None:
            self.data = bytes(data)
        elif size <= len(buffer):
            if size:
                buffer[:size] = data
        else:
            self.truncate(len(buffer))
            if self.size:
                buffer[:] = data[: self.size]
        self.complete()

    def reserve(self, message: IncomingMessage) -> memoryview:
        """Take on a message whose bytes are still to come, and give the place for those that fit."""
        self.source = self.peer = message.source
        self.tag = message.tag
        self.size = message.size
        buffer, self.buffer = self.buffer, None
        if buffer is None:
            self.data = bytearray(message.size)
            return memoryview(self.data)
        if message.size > len(buffer):
            self.truncate(len(buffer))
        return buffer[: self.size]

    def truncate(self, room: int) -> None:
        detail = f"rank {self.source} sent {self.size} bytes, and the receive buffer holds {room}"
        self.error = MpiError(ErrorClass.TRUNCATE, detail)
        self.size = room


class Queues:
    """The two queues of one communicator."""

    def __init__(self) -> None:
        self.posted: deque[Receive] = deque()
        self.unexpected: dict[int, deque[IncomingMessage]] = {}  # by source; an empty queue is removed

    def take_receive(self, source: int, tag: int) -> Receive | None:
        for receive in self.posted:
            if (receive.peer == source or receive.peer == ANY_SOURCE) and (
                receive.tag == tag or (receive.tag == ANY_TAG and tag >= 0)
            ):
                self.posted.remove(receive)
                return receive
        return None

    def find_message(self, source: int, tag: int) -> IncomingMessage | None:
        if source == ANY_SOURCE:
            found = filter(None, (self.find_message(sender, tag) for sender in self.unexpected))
            return min(found, key=lambda message: message.arrival, default=None)
        for message in self.unexpected.get(source, ()):
            if message.tag == tag or (tag == ANY_TAG and message.tag >= 0):
                return message
        return None

    def add_message(self, message: IncomingMessage) -> None:
        if message.source not in self.unexpected:
            self.unexpected[message.source] = deque()
        self.unexpected[message.source].append(message)

    def remove_message(self, message: IncomingMessage) -> None:
        queue = self.unexpected[message.source]
        queue.remove(message)
        if not queue:
            del self.unexpected[message.source]


class HeldQueues(Queues):
    """Queues in which a receive from ANY_SOURCE is not matched until `seeded` chooses its message.

    Nothing may overtake meanwhile: no later receive gets a message that the held one could, and no later
    message of a sender gets a receive that an earlier one could.
    """

    def take_receive(self, source: int, tag: int) -> Receive | None:
        receive = self._first_receive(source, tag)
        if receive is None or receive.peer == ANY_SOURCE or self.find_message(source, receive.tag):
            return None
        self.posted.remove(receive)
        return receive

    def messages_for(self, receive: Receive | None, source: int, tag: int) -> list[IncomingMessage]:
        """List, by sender, the messages that a posted receive may get now. None stands for a probe."""
        senders = sorted(self.unexpected) if source == ANY_SOURCE else [source]
        firsts = filter(None, (self.find_message(sender, tag) for sender in senders))
        return [message for message in firsts if self._first_receive(message.source, message.tag) is receive]

    def _first_receive(self, source: int, tag: int) -> Receive | None:
        for receive in self.posted:
            has_the_tag = receive.tag == tag or (receive.tag == ANY_TAG and tag >= 0)
            if has_the_tag and receive.peer in (source, ANY_SOURCE):
                return receive
        return None
