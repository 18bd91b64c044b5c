"""The pml framework's interface: point-to-point messages of contiguous bytes.

Life cycle: every candidate is made and asked to `init`; the winner is `enable`d before the modex commit and
gets `add_procs` after the fence; all get `finalize`. A component supplies those steps and `connect`. Matching
and protocols are shared, so every mode works under every pml.

Peers are ranks of the communicator, or PROC_NULL. Data is `bytes` or a memoryview of format "B", and must
stay as it is until its request is done. A receive with no buffer makes one, and leaves it in the request's
`data`. Tags below ANY_TAG are internal. Any thread may call these methods; a callback may start sends and
receives, but not wait or probe.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mpibed_runtime.btl.base import Unreachable
from mpibed_runtime.btl.transport import fail_for_lack_of
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import ANY_TAG, COMPLETED, PROC_NULL, Request
from mpibed_runtime.launch.hangs.activity import FINISHED
from mpibed_runtime.mca.component import Framework
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.pml.matching import IncomingMessage, Receive
from mpibed_runtime.pml.protocol import EAGER, Protocol

if TYPE_CHECKING:
    from mpibed_runtime.btl.fabric import Fabric
    from mpibed_runtime.btl.transport import Bytes, Endpoint
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.core.selection import Offer

BACKLOG_LIMIT = Parameter(
    "pml_base_backlog_limit",
    1 << 30,
    "Bytes of unexpected messages past which a rank ends the job, to spare the machine's memory",
)

#: What probing PROC_NULL finds (MPI_MESSAGE_NO_PROC).
NO_PROC = IncomingMessage(PROC_NULL, PROC_NULL, ANY_TAG, 0, b"")

# A rank that only makes short sends never waits, and so would never read its sockets. Poll every so often.
_SENDS_PER_POLL = 64


class Pml:
    #: Set by selection.
    name = ""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.protocol = Protocol(self._connect, process.variables.get(BACKLOG_LIMIT), self._overflow)
        self._endpoints = self.protocol.endpoints

    def init(self) -> Offer:
        """Bid for selection, or raise Declined."""
        raise NotImplementedError

    def enable(self) -> None:
        """Open the transports, with `protocol` as their sink, and publish their addresses."""
        raise NotImplementedError

    def add_procs(self, peers: Sequence[int]) -> None:
        """Meet the ranks of this node. Raising HelpError fails start-up."""

    def connect(self, peer: int) -> Endpoint:
        """Make the endpoint for a rank of the job, or raise Unreachable."""
        raise NotImplementedError

    def finalize(self) -> None:
        """Give back whatever `init` and `enable` took."""

    def add_comm(self, comm: Communicator) -> None:
        with PROGRESS.lock:
            comm.pml_state = self.protocol.queues[comm.context]

    def del_comm(self, comm: Communicator) -> None:
        """Forget a communicator, unless receives that were posted on it have yet to complete."""
        with PROGRESS.lock:
            queues = comm.pml_state
            if not queues.posted:
                for message in [message for queue in queues.unexpected.values() for message in queue]:
                    self.protocol.take(queues, message)
                self.protocol.queues.pop(comm.context, None)

    def _overflow(self) -> None:
        error = OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))
        advice = f"Raise {BACKLOG_LIMIT.name}."
        fail_for_lack_of(self.process, "room for more unexpected messages", error, advice)

    def isend(self, data: Bytes, peer: int, tag: int, comm: Communicator, sync: bool = False) -> Request:
        """Start a send. With `sync` it completes only once its receive has started."""
        PROGRESS.counts[FINISHED] += 1
        if peer == PROC_NULL:
            return COMPLETED
        if not PROGRESS.sent % _SENDS_PER_POLL:
            PROGRESS.poll_unless_nested()
        with PROGRESS.lock:
            endpoint = self._endpoints.get(comm.peers[peer]) or self.protocol.endpoint(comm.peers[peer])
            if not sync and len(data) <= endpoint.inline_limit:
                request = endpoint.send(EAGER, comm.context, comm.rank, tag, data)
                if request is COMPLETED:
                    return request
            elif not sync and len(data) <= endpoint.eager_limit:
                # Too long for one fragment, yet short enough that the sender must not wait.
                self.protocol.offer(endpoint, comm.context, comm.rank, tag, data, copy=True)
                return COMPLETED
            else:
                request = self.protocol.offer(endpoint, comm.context, comm.rank, tag, data, copy=False)
            request.kind, request.comm, request.peer, request.tag = "send", comm, peer, tag
        return request

    def send(self, data: Bytes, peer: int, tag: int, comm: Communicator, sync: bool = False) -> None:
        request = self.isend(data, peer, tag, comm, sync)
        if not request.done:
            request.wait()

    def irecv(self, buffer: memoryview | None, source: int, tag: int, comm: Communicator) -> Request:
        if source == PROC_NULL:
            return self.imrecv(buffer, NO_PROC)
        receive = Receive(buffer, source, tag, comm)
        queues = comm.pml_state
        with PROGRESS.lock:
            if queues.unexpected and (message := queues.find_message(source, tag)):
                self.protocol.take(queues, message)
                self.protocol.accept(message, receive)
            else:
                queues.posted.append(receive)
        return receive

    def recv(self, buffer: memoryview | None, source: int, tag: int, comm: Communicator) -> Request:
        """Receive, and give the finished request. A message that did not fit raises MpiError."""
        receive = self.irecv(buffer, source, tag, comm)
        receive.wait()
        return receive

    def iprobe(self, source: int, tag: int, comm: Communicator) -> IncomingMessage | None:
        """Find the message that a receive would get now, and leave it there."""
        return self._probe(source, tag, comm, block=False, take=False)

    def improbe(self, source: int, tag: int, comm: Communicator) -> IncomingMessage | None:
        """Take the message that a receive would get now, for `imrecv`."""
        return self._probe(source, tag, comm, block=False, take=True)

    def probe(self, source: int, tag: int, comm: Communicator) -> IncomingMessage:
        return self._probe(source, tag, comm, block=True, take=False) or NO_PROC

    def mprobe(self, source: int, tag: int, comm: Communicator) -> IncomingMessage:
        return self._probe(source, tag, comm, block=True, take=True) or NO_PROC

    def imrecv(self, buffer: memoryview | None, message: IncomingMessage) -> Request:
        receive = Receive(buffer, message.source, message.tag, None)
        with PROGRESS.lock:
            self.protocol.accept(message, receive)
        return receive

    def _probe(
        self, source: int, tag: int, comm: Communicator, block: bool, take: bool
    ) -> IncomingMessage | None:
        if source == PROC_NULL:
            return NO_PROC
        queues = comm.pml_state
        if not block:
            PROGRESS.test()
        with PROGRESS.lock:
            if block:
                waiting = Receive(None, source, tag, comm)
                waiting.kind = "probe"
                PROGRESS.wait_until(lambda: queues.find_message(source, tag), (waiting,))
            message: IncomingMessage | None = queues.find_message(source, tag)
            if message and take:
                self.protocol.take(queues, message)
        return message

    def _connect(self, peer: int) -> Endpoint:
        try:
            return self.connect(peer)
        except Unreachable as unreachable:
            self.process.console.show_help(unreachable.topic, unreachable.text)
            raise MpiError(ErrorClass.INTERN, f"rank {peer} of the job is unreachable") from None


FRAMEWORK = Framework("pml", Pml, lambda series: series.transport.pmls)


class FabricPml(Pml):
    """The base of pml/cm and pml/ucx, which hand their messages to a vendor's library.

    A `Fabric` models that library. `enable` opens it, so a candidate that lost the selection has none.
    """

    fabric: Fabric | None = None

    def connect(self, peer: int) -> Endpoint:
        assert self.fabric
        return self.fabric.endpoint(peer)

    def finalize(self) -> None:
        if self.fabric:
            self.fabric.close()
