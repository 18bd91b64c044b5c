"""`MPI.Message`: a message that a matched probe has taken, for its caller alone to receive."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from mpibed_runtime.api.comm_object import CommBase
from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.pickling import unpickle
from mpibed_runtime.api.request import Request
from mpibed_runtime.api.specs import receive_region
from mpibed_runtime.api.status import Status
from mpibed_runtime.core import request as core
from mpibed_runtime.core.errors import ErrorClass
from mpibed_runtime.core.request import ANY_SOURCE, ANY_TAG, PROC_NULL

if TYPE_CHECKING:
    from mpibed_runtime.pml.base import Pml


class MessageObject(Opaque):
    def __init__(self, comm: CommBase | None = None, matched: Any = None) -> None:
        self.comm, self.matched = comm, matched
        # Kept now, since the program may free the communicator before it receives.
        self._pml: Pml | None = comm._core.pml if comm else None

    def receive(self, data: memoryview | None) -> core.Request:
        if self._pml is not None:
            return self._pml.imrecv(data, self.matched)
        nothing = core.Request()
        nothing.source, nothing.done = PROC_NULL, True
        return nothing


class Message(Handle[MessageObject]):
    _error_class = ErrorClass.REQUEST

    @classmethod
    def _matched(cls, comm: CommBase, matched: core.Envelope, status: Status | None) -> Self:
        if status is not None:
            status._fill(matched)
        return cls._wrap(
            MESSAGE_NO_PROC._target if matched.source == PROC_NULL else MessageObject(comm, matched)
        )

    @classmethod
    def Probe(
        cls, comm: CommBase, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None
    ) -> Self:
        return cls._matched(comm, comm._core.pml.mprobe(*comm._from(source, tag)), status)

    @classmethod
    def Iprobe(
        cls, comm: CommBase, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None
    ) -> Self | None:
        matched = comm._core.pml.improbe(*comm._from(source, tag))
        return None if matched is None else cls._matched(comm, matched, status)

    def _take(self) -> MessageObject:
        target = self._object
        if self is not MESSAGE_NO_PROC:
            self._target = None
        return target

    def Irecv(self, buf: Any) -> Request:
        items, target = receive_region(buf), self._take()
        return Request._of(target.receive(items.data), target.comm, lambda done: items.store(done.size))

    def Recv(self, buf: Any, status: Status | None = None) -> None:
        self.Irecv(buf).Wait(status)

    def irecv(self) -> Request:
        target = self._take()
        return Request._of(target.receive(None), target.comm, load=lambda done: unpickle(done.data))

    def recv(self, status: Status | None = None) -> Any:
        return self.irecv().wait(status)

    probe = Probe
    iprobe = Iprobe


MESSAGE_NULL = Message._predefine("MESSAGE_NULL")
MESSAGE_NO_PROC = Message._predefine("MESSAGE_NO_PROC", MessageObject())
