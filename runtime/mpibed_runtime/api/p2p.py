"""The point-to-point methods of `MPI.Comm`, for buffers and for objects.

A ready send is an ordinary send, as in Open MPI.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.buffer import export
from mpibed_runtime.api.comm_object import CommBase
from mpibed_runtime.api.handle import fail, guards_itself
from mpibed_runtime.api.message import Message
from mpibed_runtime.api.partitioned import PartitionedReceive, PartitionedSend
from mpibed_runtime.api.pickling import pickle, unpickle
from mpibed_runtime.api.request import Prequest, Request
from mpibed_runtime.api.request_objects import Joined, PersistentObject
from mpibed_runtime.api.specs import BufferRegion, plain_bytes, receive_region, region
from mpibed_runtime.api.state import rc
from mpibed_runtime.api.status import Status
from mpibed_runtime.core import request as core
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.request import ANY_SOURCE, ANY_TAG, PROC_NULL
from mpibed_runtime.mca.step import step

Data = bytes | memoryview


def _for(peer: int, buf: Any) -> Any:
    """Drop the buffer of a message to or from PROC_NULL. mpi4py ignores it, so it need not be valid."""
    return None if peer == PROC_NULL else buf


def _outgoing(buf: Any, dest: int) -> memoryview:
    data = plain_bytes(buf)
    return region(_for(dest, buf)).load() if data is None else data


def _finish(request: core.Request, status: Status | None) -> None:
    if status is not None:
        # `wait_all` does not raise, so the status is filled in even if the receive failed.
        core.wait_all((request,))
        status._fill(request)
    request.wait()


@step
def loader_for_starts(mode: str, items: BufferRegion) -> Callable[[], Data]:
    """Give the function that yields a persistent send's data at each start."""
    return items.load


class PointToPoint(CommBase):
    def _standard(self, data: Data, dest: int, tag: int) -> core.Request:
        dest, tag, comm = self._to(dest, tag)
        request: core.Request = comm.pml.isend(data, dest, tag, comm)
        return request

    def _synchronous(self, data: Data, dest: int, tag: int) -> core.Request:
        dest, tag, comm = self._to(dest, tag)
        request: core.Request = comm.pml.isend(data, dest, tag, comm, True)
        return request

    def _buffered(self, data: Data, dest: int, tag: int) -> core.Request:
        return self._object.send_buffer.send(data, *self._to(dest, tag))

    def _post(self, data: memoryview | None, source: int, tag: int) -> core.Request:
        source, tag, comm = self._from(source, tag)
        request: core.Request = comm.pml.irecv(data, source, tag, comm)
        return request

    def _post_region(self, items: BufferRegion, source: int, tag: int) -> core.Request:
        request = self._post(items.data, source, tag)
        request.on_complete(lambda done: items.store(done.size))
        return request

    def _receive(self, buf: Any, source: int, tag: int) -> core.Request:
        data = plain_bytes(buf)
        if data is None or data.readonly:
            return self._post_region(receive_region(_for(source, buf)), source, tag)
        return self._post(data, source, tag)

    def _exchange(
        self, data: Data, dest: int, sendtag: int, buf: Any, source: int, recvtag: int
    ) -> core.Request:
        # Check `dest` and `sendtag` first. If the send raised later, the receive would stay posted.
        self._to(dest, sendtag)
        receive = self._receive(buf, source, recvtag)
        return Joined((self._standard(data, dest, sendtag), receive))

    @guards_itself
    def Send(self, buf: Any, dest: int, tag: int = 0) -> None:
        try:
            data = plain_bytes(buf)
            dest, tag, comm = self._to(dest, tag)
            request = comm.pml.isend(_outgoing(buf, dest) if data is None else data, dest, tag, comm)
            if not request.done:
                request.wait()
            return
        except MpiError as error:
            failure = error
        fail(failure, self, "Send")

    def Ssend(self, buf: Any, dest: int, tag: int = 0) -> None:
        self._synchronous(_outgoing(buf, dest), dest, tag).wait()

    def Bsend(self, buf: Any, dest: int, tag: int = 0) -> None:
        self._buffered(_outgoing(buf, dest), dest, tag)

    def Isend(self, buf: Any, dest: int, tag: int = 0) -> Request:
        return Request._of(self._standard(_outgoing(buf, dest), dest, tag), self)

    def Issend(self, buf: Any, dest: int, tag: int = 0) -> Request:
        return Request._of(self._synchronous(_outgoing(buf, dest), dest, tag), self)

    def Ibsend(self, buf: Any, dest: int, tag: int = 0) -> Request:
        return Request._of(self._buffered(_outgoing(buf, dest), dest, tag), self)

    @guards_itself
    def Recv(
        self, buf: Any, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None
    ) -> None:
        try:
            data = plain_bytes(buf)
            if data is None or data.readonly or status is not None:
                _finish(self._receive(buf, source, tag), status)
            else:  # the common case, written out because each Python call adds to the latency
                source, tag, comm = self._from(source, tag)
                comm.pml.irecv(data, source, tag, comm).wait()
            return
        except MpiError as error:
            failure = error
        fail(failure, self, "Recv")

    def Irecv(self, buf: Any, source: int = ANY_SOURCE, tag: int = ANY_TAG) -> Request:
        return Request._of(self._receive(buf, source, tag), self)

    def Sendrecv(
        self,
        sendbuf: Any,
        dest: int,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: int = ANY_SOURCE,
        recvtag: int = ANY_TAG,
        status: Status | None = None,
    ) -> None:
        _finish(self._exchange(_outgoing(sendbuf, dest), dest, sendtag, recvbuf, source, recvtag), status)

    def Isendrecv(
        self,
        sendbuf: Any,
        dest: int,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: int = ANY_SOURCE,
        recvtag: int = ANY_TAG,
    ) -> Request:
        return Request._of(
            self._exchange(_outgoing(sendbuf, dest), dest, sendtag, recvbuf, source, recvtag), self
        )

    def Sendrecv_replace(
        self,
        buf: Any,
        dest: int,
        sendtag: int = 0,
        source: int = ANY_SOURCE,
        recvtag: int = ANY_TAG,
        status: Status | None = None,
    ) -> None:
        _finish(self._exchange(bytes(_outgoing(buf, dest)), dest, sendtag, buf, source, recvtag), status)

    def Isendrecv_replace(
        self, buf: Any, dest: int, sendtag: int = 0, source: int = ANY_SOURCE, recvtag: int = ANY_TAG
    ) -> Request:
        return Request._of(
            self._exchange(bytes(_outgoing(buf, dest)), dest, sendtag, buf, source, recvtag), self
        )

    def Probe(self, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None) -> bool:
        found = self._core.pml.probe(*self._from(source, tag))
        if status is not None:
            status._fill(found)
        return True

    def Iprobe(self, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None) -> bool:
        found = self._core.pml.iprobe(*self._from(source, tag))
        if found is not None and status is not None:
            status._fill(found)
        return found is not None

    def Mprobe(self, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None) -> Message:
        return Message._matched(self, self._core.pml.mprobe(*self._from(source, tag)), status)

    def Improbe(
        self, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None
    ) -> Message | None:
        matched = self._core.pml.improbe(*self._from(source, tag))
        return None if matched is None else Message._matched(self, matched, status)

    def _send_init(self, mode: str, buf: Any, dest: int, tag: int) -> Prequest:
        load = loader_for_starts(mode, region(_for(dest, buf)))
        # Send through a copy of this handle, since the program may free this one before the request.
        send = getattr(self._wrap(self._object), mode)
        self._to(dest, tag)  # report a bad rank or tag now, and not at Start
        return Prequest._wrap(PersistentObject(lambda: send(load(), dest, tag), self))

    def Send_init(self, buf: Any, dest: int, tag: int = 0) -> Prequest:
        return self._send_init("_standard", buf, dest, tag)

    def Ssend_init(self, buf: Any, dest: int, tag: int = 0) -> Prequest:
        return self._send_init("_synchronous", buf, dest, tag)

    def Bsend_init(self, buf: Any, dest: int, tag: int = 0) -> Prequest:
        return self._send_init("_buffered", buf, dest, tag)

    def Recv_init(self, buf: Any, source: int = ANY_SOURCE, tag: int = ANY_TAG) -> Prequest:
        items, own = receive_region(_for(source, buf)), self._wrap(self._object)
        self._from(source, tag)  # report a bad rank or tag now, and not at Start
        return Prequest._wrap(PersistentObject(lambda: own._post_region(items, source, tag), self))

    def Psend_init(self, buf: Any, partitions: int, dest: int, tag: int = 0, info: object = None) -> Prequest:
        partitions = c_int(partitions)
        send = PartitionedSend(self, _partitioned(buf, False, partitions), partitions, self._to(dest, tag))
        send.open(self._object.channels)
        return Prequest._wrap(send)

    def Precv_init(
        self, buf: Any, partitions: int, source: int = ANY_SOURCE, tag: int = ANY_TAG, info: object = None
    ) -> Prequest:
        partitions = c_int(partitions)
        receive = PartitionedReceive(
            self, _partitioned(buf, True, partitions), partitions, self._from(source, tag)
        )
        receive.open(self._object.channels)
        return Prequest._wrap(receive)

    def Attach_buffer(self, buf: Any) -> None:
        self._object.own_buffer.attach(buf)

    def Detach_buffer(self) -> Any:
        return self._object.own_buffer.detach()

    def Flush_buffer(self) -> None:
        self._object.own_buffer.flush().wait()

    def Iflush_buffer(self) -> Request:
        return Request._of(self._object.own_buffer.flush(), self)

    def send(self, obj: Any, dest: int, tag: int = 0) -> None:
        self._standard(_pickled(obj, dest), dest, tag).wait()

    def ssend(self, obj: Any, dest: int, tag: int = 0) -> None:
        self._synchronous(_pickled(obj, dest), dest, tag).wait()

    def bsend(self, obj: Any, dest: int, tag: int = 0) -> None:
        self._buffered(_pickled(obj, dest), dest, tag)

    def isend(self, obj: Any, dest: int, tag: int = 0) -> Request:
        return Request._of(self._standard(_pickled(obj, dest), dest, tag), self)

    def issend(self, obj: Any, dest: int, tag: int = 0) -> Request:
        return Request._of(self._synchronous(_pickled(obj, dest), dest, tag), self)

    def ibsend(self, obj: Any, dest: int, tag: int = 0) -> Request:
        return Request._of(self._buffered(_pickled(obj, dest), dest, tag), self)

    def _post_object(self, buf: Any, source: int, tag: int) -> Request:
        """Receive a pickle into a buffer, into so many bytes, or with None into as many as it needs."""
        if buf is None:
            return Request._of(self._post(None, source, tag), self, load=lambda done: unpickle(done.data))
        data = export(bytearray(buf) if isinstance(buf, int) else buf, writable=True).view
        return Request._of(self._post(data, source, tag), self, load=lambda done: unpickle(data[: done.size]))

    def irecv(self, buf: Any = None, source: int = ANY_SOURCE, tag: int = ANY_TAG) -> Request:
        # The limit is mpi4py's: a larger object is truncated on a real release too.
        return self._post_object(rc.irecv_bufsz if buf is None else buf, source, tag)

    def recv(
        self, buf: Any = None, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None
    ) -> Any:
        if buf is not None:
            warnings.warn("recv needs no buffer; the argument is deprecated", UserWarning, 3)
            return self._post_object(buf, source, tag).wait(status)
        request = self._post(None, source, tag)
        _finish(request, status)
        return unpickle(request.data)

    def sendrecv(
        self,
        sendobj: Any,
        dest: int,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: int = ANY_SOURCE,
        recvtag: int = ANY_TAG,
        status: Status | None = None,
    ) -> Any:
        send = self._standard(_pickled(sendobj, dest), dest, sendtag)
        received = self._post_object(recvbuf, source, recvtag).wait(status)
        send.wait()
        return received

    Rsend = Send
    Irsend = Isend
    Rsend_init = Send_init
    probe = Probe
    iprobe = Iprobe
    mprobe = Mprobe
    improbe = Improbe


def _pickled(obj: Any, dest: int) -> bytes:
    return b"" if dest == PROC_NULL else pickle.dumps(obj)


def _partitioned(buf: Any, writable: bool, partitions: int) -> BufferRegion:
    if partitions < 1:
        raise MpiError(ErrorClass.ARG, f"there must be at least one partition, not {partitions}")
    return region(buf, writable, partitions)
