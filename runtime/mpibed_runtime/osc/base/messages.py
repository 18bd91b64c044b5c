"""A window whose accesses and locks are messages, which the target serves whenever it makes progress.

A target serves one origin's messages in order and answers each access, so answers match in order too.
"""

from __future__ import annotations

import pickle
from collections import deque
from typing import TYPE_CHECKING, Any

from mpibed_runtime.core.collectives import NOTHING
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.request import ANY_SOURCE, Request
from mpibed_runtime.osc.base.memory import Access, Flavor
from mpibed_runtime.osc.base.module import ASK, GRANT, REPLY, OscModule, WindowSpec, lock_admits, lock_weight

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

_LOCK, _UNLOCK = "lock", "unlock"
_LENGTH_BYTES = 4


class MessageModule(OscModule):
    def __init__(self, comm: Communicator, spec: WindowSpec) -> None:
        memory = memoryview(bytearray(spec.size)) if spec.memory is None else spec.memory
        super().__init__(comm, memory, spec.disp_unit)
        if spec.flavor is not Flavor.DYNAMIC:
            self.exposed.add(0, memory)
        self._holders = 0  # the count of this rank's lock; see `lock_weight`
        self._waiting: deque[tuple[int, bool]] = deque()
        with comm.process.progress.lock:
            self._listen()

    def start(self, rank: int, access: Access, data: memoryview, result: memoryview) -> Request:
        request = Request()
        request.kind, request.comm, request.peer = "one-sided access", self.comm, rank

        def finish(reply: Request) -> None:
            failure, payload = _split(reply.data)
            result[: len(payload)] = payload[: len(result)]
            request.complete(MpiError(ErrorClass(failure[0]), failure[1]) if failure else None)

        with self.comm.process.progress.lock:
            self.comm.pml.irecv(None, rank, REPLY, self.comm).on_complete(finish)
            self._send(rank, ASK, access, data)
        return request

    def lock(self, rank: int, exclusive: bool) -> None:
        granted = self.comm.pml.irecv(None, rank, GRANT, self.comm)
        self._send(rank, ASK, (_LOCK, exclusive))
        self.await_lock(rank, granted)

    def unlock(self, rank: int, exclusive: bool) -> None:
        # Wait for the target's answer, so that no message is in flight when the window is freed.
        released = self.comm.pml.irecv(None, rank, GRANT, self.comm)
        self._send(rank, ASK, (_UNLOCK, exclusive))
        released.wait()

    def free(self) -> None:
        with self.comm.process.progress.lock:
            self._listener.cancel()

    def _send(self, rank: int, tag: int, header: object, payload: memoryview = NOTHING) -> None:
        head = pickle.dumps(header)
        message = b"".join([len(head).to_bytes(_LENGTH_BYTES), head, payload])
        self.comm.pml.isend(message, rank, tag, self.comm)

    def _listen(self, received: Request | None = None) -> None:
        """Serve `received`, if given, and post a receive for the next message."""
        # Messages that are already here are served in this loop. A callback for each would nest too deeply.
        while not (received and received.cancelled):
            if received:
                self._serve(received)
            received = self._listener = self.comm.pml.irecv(None, ANY_SOURCE, ASK, self.comm)
            if not self._listener.done:
                self._listener.on_complete(self._listen)
                return

    def _serve(self, received: Request) -> None:
        header, data = _split(received.data)
        if isinstance(header, Access):
            try:
                self._send(received.source, REPLY, None, self.exposed.perform(header, data))
            except MpiError as error:
                self._send(received.source, REPLY, (int(error.error_class), error.detail))
            return
        verb, exclusive = header
        if verb == _LOCK:
            self._waiting.append((received.source, exclusive))
        else:
            self._holders -= lock_weight(exclusive)
            self._send(received.source, GRANT, None)
        self._grant()

    def _grant(self) -> None:
        """Give the lock to every waiter that can have it now."""
        for origin, exclusive in list(self._waiting):
            if lock_admits(self._holders, exclusive):
                self._waiting.remove((origin, exclusive))
                self._holders += lock_weight(exclusive)
                self._send(origin, GRANT, None)


def _split(message: bytes | bytearray) -> tuple[Any, memoryview]:
    view = memoryview(message)
    end = _LENGTH_BYTES + int.from_bytes(view[:_LENGTH_BYTES])
    return pickle.loads(view[_LENGTH_BYTES:end]), view[end:]
