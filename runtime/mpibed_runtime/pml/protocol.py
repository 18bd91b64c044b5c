"""What two ranks say to each other to move a message. Every pml speaks this, over its own endpoints.

    message    the sender sends        the receiver answers, once a receive matches
    short      EAGER, with the data    nothing
    medium     OFFER, with the data    DONE
    long       OFFER alone             DONE, if it could copy the data straight out of the sender
                                       PULL otherwise, and the sender then sends DATA, over any lanes

A short synchronous send goes as a medium one, because it has to hear of the match.

As in Open MPI, nothing holds back a sender of short messages, however many its receiver has yet to match.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from struct import Struct

from mpibed_runtime.btl.transport import Bytes, Endpoint
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import Request
from mpibed_runtime.launch.hangs.activity import FINISHED
from mpibed_runtime.pml.matching import IncomingMessage, Queues, Receive
from mpibed_runtime.smsc.base import Region

EAGER, OFFER, PULL, DONE = range(1, 5)

_OFFER = Struct("<qq?Qq")  # handle, size, whether it is a copy, and the region's address (or 0) and cookie
_MAX_OFFERED = 32768  # up to this size, data in the OFFER is quicker than setting up a single copy
_MESSAGE_OVERHEAD = 256  # roughly the bytes that Python needs for an unexpected message, besides its data


class Transfer:
    """A receive that is waiting for DATA."""

    def __init__(self, receive: Receive, target: memoryview) -> None:
        self.receive = receive
        self.target = target
        self.missing = len(target)


class Protocol:
    """The sink of a pml's transports. `connect` makes the endpoint for a rank of the job.

    `overflow` is called when the unexpected messages take more than `backlog_limit` bytes.
    """

    def __init__(
        self, connect: Callable[[int], Endpoint], backlog_limit: int, overflow: Callable[[], None]
    ) -> None:
        self.endpoints: dict[int, Endpoint] = {}
        # By context. They are made on first use, as a message may come before its communicator exists here.
        self.queues: defaultdict[int, Queues] = defaultdict(Queues)
        self._connect = connect
        self._handles = count(1)
        self._offers: dict[int, tuple[Request, Bytes]] = {}
        self._transfers: dict[int, Transfer] = {}
        self._backlog = 0
        self._backlog_limit = backlog_limit
        self._overflow = overflow

    def endpoint(self, peer: int) -> Endpoint:
        if peer not in self.endpoints:
            endpoint = self.endpoints[peer] = self._connect(peer)
            endpoint.inline_limit = min(max(endpoint.eager_limit, 0), endpoint.max_payload - _OFFER.size)
        return self.endpoints[peer]

    def offer(
        self, endpoint: Endpoint, context: int, source: int, tag: int, data: Bytes, copy: bool
    ) -> Request:
        """Start a send that ends only once it is matched. With `copy`, the caller need not wait for that."""
        if copy:
            data = bytes(data)
        handle, request = next(self._handles), Request()
        self._offers[handle] = request, data
        if len(data) <= min(_MAX_OFFERED, endpoint.max_payload - _OFFER.size):
            payload = _OFFER.pack(handle, len(data), copy, 0, 0) + data
        else:
            payload = _OFFER.pack(handle, len(data), copy, *(endpoint.expose(data) or Region(0)))
        endpoint.send(OFFER, context, source, tag, payload)
        return request

    def take(self, queues: Queues, message: IncomingMessage) -> None:
        """Remove an unexpected message from its queue."""
        queues.remove_message(message)
        self._backlog -= message.buffered + _MESSAGE_OVERHEAD

    def accept(self, message: IncomingMessage, receive: Receive) -> None:
        """Move a matched message into its receive."""
        if message.data is not None:
            if message.handle:
                self.endpoint(message.peer).send(DONE, message.handle, 0, 0, b"")
            receive.fill(message.source, message.tag, message.data)
            return
        endpoint, target = self.endpoint(message.peer), receive.reserve(message)
        if not target or (message.region and endpoint.fetch(target, message.region)):
            endpoint.send(DONE, message.handle, 0, 0, b"")
            receive.complete()
            return
        handle = next(self._handles)
        self._transfers[handle] = Transfer(receive, target)
        endpoint.send(PULL, message.handle, handle, len(target), b"")

    def deliver(self, peer: int, kind: int, first: int, second: int, third: int, payload: Bytes) -> None:
        if kind == EAGER:  # context, source, tag
            queues = self.queues[first]
            receive = queues.take_receive(second, third)
            if receive is None:
                self._keep(queues, IncomingMessage(peer, second, third, len(payload), bytes(payload)))
            else:
                receive.fill(second, third, payload)
        elif kind == OFFER:  # context, source, tag
            self._offered(self.queues[first], _read_offer(peer, second, third, payload))
        elif kind == DONE:  # the sender's handle
            self._offers.pop(first)[0].complete()
        else:  # PULL: the sender's handle, the receiver's, how many bytes
            request, data = self._offers.pop(first)
            sending = self.endpoint(peer).send_bulk(second, memoryview(data)[:third])
            sending.on_complete(lambda _: request.complete())

    def landing(self, handle: int, offset: int, length: int) -> memoryview:
        return self._transfers[handle].target[offset : offset + length]

    def landed(self, handle: int, length: int) -> None:
        transfer = self._transfers[handle]
        transfer.missing -= length
        PROGRESS.counts[FINISHED] += 1
        if not transfer.missing:
            del self._transfers[handle]
            transfer.receive.complete()

    def _offered(self, queues: Queues, message: IncomingMessage) -> None:
        receive = queues.take_receive(message.source, message.tag)
        if receive is None:
            self._keep(queues, message)
        else:
            self.accept(message, receive)

    def _keep(self, queues: Queues, message: IncomingMessage) -> None:
        queues.add_message(message)
        self._backlog += message.buffered + _MESSAGE_OVERHEAD
        if self._backlog > self._backlog_limit:
            self._overflow()
        if PROGRESS.waits:  # another thread may be probing
            PROGRESS.wake()


def _read_offer(peer: int, source: int, tag: int, payload: Bytes) -> IncomingMessage:
    handle, size, copy, address, cookie = _OFFER.unpack_from(payload)
    data = bytes(payload[_OFFER.size :]) if len(payload) == _OFFER.size + size else None
    message = IncomingMessage(peer, source, tag, size, data)
    message.handle = handle
    if copy:
        message.buffered = size
    if address:
        message.region = Region(address, cookie)
    return message
