"""Communicators that send an object's large buffers as they lie, without copying them into its pickle.

As in mpi4py, an object travels as several messages with one tag: a header with the length of each part, then
the pickle, then each buffer. So both sides must use this module.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NoReturn, Self

from mpibed_runtime.api import comm, message, request
from mpibed_runtime.api.collective_plans import roles
from mpibed_runtime.api.datatype import BYTE, Datatype
from mpibed_runtime.api.handle import Handle, guard
from mpibed_runtime.api.pickling import Pickle
from mpibed_runtime.api.status import Status
from mpibed_runtime.core.collectives import ROOT
from mpibed_runtime.core.request import ANY_SOURCE, ANY_TAG, PROC_NULL

__all__ = ["ANY_SOURCE", "ANY_TAG", "PROC_NULL", "ROOT", "Pickle", "Status", "pickle"]
__all__ += ["Comm", "Intercomm", "Intracomm", "Message", "Request"]

_LENGTH_BYTES = array("Q").itemsize
Statuses = Sequence[Status] | None

pickle = Pickle()


class _BigMPI:
    """Describes a long buffer as one item of a derived datatype, since MPI 3 counts items in an int."""

    blocksize = 1 << 30

    def __call__(self, memory: Any) -> tuple[Any, int, Datatype]:
        blocks, rest = divmod(len(memory), self.blocksize)
        if not blocks:
            return memory, rest, BYTE
        whole = BYTE.Create_vector(blocks, self.blocksize, self.blocksize)
        return memory, 1, Datatype.Create_struct([1, rest], [0, whole.size], [whole, BYTE]).Commit()


_bigmpi = _BigMPI()


def _dump(obj: Any) -> list[Any]:
    data, buffers = pickle.dumps_oob(obj)
    return [data, *buffers]


def _load(parts: Sequence[Any] | None) -> Any:
    return pickle.loads_oob(parts[0], parts[1:]) if parts else None


def _copied(obj: Any) -> list[bytearray]:
    return list(map(bytearray, _dump(obj)))


def _copied_each(objects: Iterable[Any] | None) -> list[Any] | None:
    return None if objects is None else list(map(_copied, objects))


class _Handles(tuple[Any, ...]):
    """One handle for each message of an object."""

    _kind: ClassVar[type[Handle[Any]]]
    _lengths: Sequence[int] = ()  # of a matched object's messages
    _parts: Sequence[bytearray] = ()  # where a receive puts the object

    def __new__(cls, handles: Any = None) -> Self:
        if not isinstance(handles, Iterable):
            handles = [cls._kind(handles)]
        self = super().__new__(cls, handles)
        if isinstance(handles, _Handles):
            vars(self).update(vars(handles))
        return self

    def __bool__(self) -> bool:
        return any(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, self._kind | _Handles):
            return NotImplemented
        return list(filter(None, self)) == list(filter(None, type(self)(other)))

    def __ne__(self, other: object) -> bool:
        return not self == other if isinstance(other, self._kind | _Handles) else NotImplemented

    def free(self) -> None:
        for handle in self:
            handle.free()


class Request(_Handles):
    _kind = request.Request

    def Free(self) -> None:
        for each in self:
            each.Free()

    def cancel(self) -> None:
        for each in self:
            each.Cancel()

    def get_status(self, status: Status | None = None) -> bool:
        statuses: list[Status] = []
        if done := request.Request.Get_status_all(self, statuses):
            _summarize(statuses, status)
        return done

    def test(self, status: Status | None = None) -> tuple[bool, Any]:
        return (True, self.wait(status)) if self.get_status() else (False, None)

    def wait(self, status: Status | None = None) -> Any:
        statuses: list[Status] = []
        request.Request.Waitall(self, statuses)
        _summarize(statuses, status)
        parts, self._parts = self._parts, ()
        return _load(parts)

    @classmethod
    def get_status_all(cls, requests: Sequence[Request], statuses: Statuses = None) -> bool:
        return all(each.get_status(status) for each, status in _paired(requests, statuses))

    @classmethod
    def testall(cls, requests: Sequence[Request], statuses: Statuses = None) -> tuple[bool, list[Any] | None]:
        return (True, cls.waitall(requests, statuses)) if cls.get_status_all(requests) else (False, None)

    @classmethod
    def waitall(cls, requests: Sequence[Request], statuses: Statuses = None) -> list[Any]:
        return [each.wait(status) for each, status in _paired(requests, statuses)]


def _summarize(statuses: Sequence[Status], status: Status | None) -> None:
    """Report an object's messages as one, whose length leaves out the header."""
    if status is not None and statuses:
        status.tomemory()[:] = statuses[0].tomemory()
        status.Set_elements(BYTE, sum(each.Get_count() for each in statuses[1:]))


def _paired(requests: Sequence[Request], statuses: Statuses) -> list[tuple[Request, Status | None]]:
    if isinstance(statuses, list):
        statuses += [Status() for _ in range(len(statuses), len(requests))]
    remaining = iter(statuses or ())
    return [(each, next(remaining, None)) for each in requests]


class Message(_Handles):
    _kind = message.Message

    @classmethod
    def probe(
        cls, comm: comm.Comm, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None
    ) -> Self:
        # Wait outside the lock, so that other threads can take other messages meanwhile.
        while (found := cls.iprobe(comm, source, tag, status)) is None:
            comm.Probe(source, tag)
        return found

    @classmethod
    def iprobe(
        cls, comm: comm.Comm, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None
    ) -> Self | None:
        header = Status()
        with _lock(comm, "pkl5 probe"):
            if (first := comm.Improbe(source, tag, header)) is None:
                return None
            rest = [Status() for _ in range(header.Get_count() // _LENGTH_BYTES)]
            self = cls([first, *(comm.Mprobe(header.source, header.tag, each) for each in rest)])
        self._lengths = [each.Get_count() for each in (header, *rest)]
        _summarize([header, *rest], status)
        return self

    def irecv(self) -> Request:
        parts = list(map(bytearray, self._lengths or [0] * len(self)))
        receive = Request(each.Irecv(_bigmpi(part)) for each, part in zip(self, parts, strict=True))
        receive._parts = parts[1:]
        return receive

    def recv(self, status: Status | None = None) -> Any:
        return self.irecv().wait(status)


@guard
def _lock(communicator: comm.Comm, purpose: str) -> Any:
    """Give the lock that keeps the messages of one object together when threads share a communicator."""
    return communicator._object.locks[purpose]


class Comm(comm.Comm):
    def _start(self, mode: Callable[..., request.Request], obj: Any, dest: int, tag: int) -> Request:
        parts = [] if dest == PROC_NULL else _dump(obj)
        header = array("Q", map(len, parts)).tobytes()
        with _lock(self, "pkl5 send"):
            return Request([mode(_bigmpi(part), dest, tag) for part in (header, *parts)])

    def send(self, obj: Any, dest: int, tag: int = 0) -> None:
        self._start(self.Isend, obj, dest, tag).wait()

    def bsend(self, obj: Any, dest: int, tag: int = 0) -> None:
        self._start(self.Ibsend, obj, dest, tag).wait()

    def ssend(self, obj: Any, dest: int, tag: int = 0) -> None:
        self._start(self.Issend, obj, dest, tag).wait()

    def isend(self, obj: Any, dest: int, tag: int = 0) -> Any:
        return self._start(self.Isend, obj, dest, tag)

    def ibsend(self, obj: Any, dest: int, tag: int = 0) -> Any:
        return self._start(self.Ibsend, obj, dest, tag)

    def issend(self, obj: Any, dest: int, tag: int = 0) -> Any:
        return self._start(self.Issend, obj, dest, tag)

    def recv(
        self, buf: Any = None, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None
    ) -> Any:
        return Message.probe(self, source, tag).recv(status)

    def irecv(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("irecv is unsupported, as in mpi4py; call irecv on the message from mprobe")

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
        send = self._start(self.Isend, sendobj, dest, sendtag)
        received = self.recv(recvbuf, source, recvtag, status)
        send.wait()
        return received

    def mprobe(self, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None) -> Any:
        return Message.probe(self, source, tag, status)

    def improbe(self, source: int = ANY_SOURCE, tag: int = ANY_TAG, status: Status | None = None) -> Any:
        return Message.iprobe(self, source, tag, status)

    @guard
    def bcast(self, obj: Any, root: int = 0) -> Any:
        root, is_root, receives = roles(self._core, root)
        parts = _dump(obj) if is_root else []
        with _lock(self, "pkl5 bcast"):
            count = array("Q", [len(parts)])
            self.Bcast(count, root)
            lengths = array("Q", map(len, parts) if is_root else [0] * count[0])
            self.Bcast(lengths, root)
            parts = parts or list(map(bytearray, lengths))
            for part in parts:
                self.Bcast(_bigmpi(part), root)
        return _load(parts) if receives else None

    def gather(self, sendobj: Any, root: int = 0) -> list[Any] | None:
        gathered = super().gather(_copied(sendobj), root)
        return None if gathered is None else list(map(_load, gathered))

    @guard
    def scatter(self, sendobj: Sequence[Any] | None, root: int = 0) -> Any:
        _, is_root, _ = roles(self._core, root)
        return _load(super().scatter(_copied_each(sendobj) if is_root else None, root))

    def allgather(self, sendobj: Any) -> list[Any]:
        return list(map(_load, super().allgather(_copied(sendobj))))

    def alltoall(self, sendobj: Sequence[Any] | None) -> list[Any]:
        return list(map(_load, super().alltoall(_copied_each(sendobj))))


class Intracomm(Comm, comm.Intracomm):
    pass


class Intercomm(Comm, comm.Intercomm):
    pass
