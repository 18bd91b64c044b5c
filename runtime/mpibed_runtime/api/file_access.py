"""The reads and writes of `MPI.File`.

Each starts at an explicit offset, at the individual pointer or at the shared one. A pointer moves by what was
asked for, even if the file ends sooner. Nonblocking and split calls do their work at once. As in ompio, their
collective forms do not wait for the other ranks, except to put ordered accesses in order.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mpibed_runtime.api import external32
from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.request import Request
from mpibed_runtime.api.specs import region
from mpibed_runtime.api.status import Status
from mpibed_runtime.api.typecodes import NAMED, DatatypeObject
from mpibed_runtime.core import request as core
from mpibed_runtime.core.errors import ErrorClass, MpiError

if TYPE_CHECKING:
    from mpibed_runtime.mpi.file import File

Claim = Callable[[int], int]  # takes the bytes of an access, and gives its position


class FileObject(Opaque):
    etype: DatatypeObject = NAMED["BYTE"]
    filetype: DatatypeObject = NAMED["BYTE"]
    datarep = "native"
    split: core.Request | None = None  # the split collective that has begun

    def __init__(self, file: File) -> None:
        self.file = file
        self.name = file.comm.name.removeprefix("file ")

    @property
    def converts(self) -> bool:
        return self.datarep.lower() == "external32"

    def read(self, claim: Claim, spec: Any, collective: bool = False) -> core.Request:
        items = region(spec, writable=True)
        self.file.check_access(writes=False)
        typemap = items.datatype.typemap
        data = memoryview(bytearray(external32.size(typemap, items.count))) if self.converts else items.data
        got = self.file.read(claim(len(data)), data, collective=collective)
        if self.converts:
            got = external32.native_size(typemap, got)
            items.data[:got] = external32.decode(data, typemap, items.count)[:got]
        items.store(got)
        return _done(got)

    def write(self, claim: Claim, spec: Any, collective: bool = False) -> core.Request:
        items = region(spec)
        self.file.check_access(writes=True)
        data = items.load()
        if self.converts:
            data = memoryview(external32.encode(data, items.datatype.typemap, items.count))
        written = self.file.write(claim(len(data)), data, collective=collective)
        return _done(len(items.data) if written else 0)


def _done(nbytes: int) -> core.Request:
    request = core.Request()
    request.size, request.done = nbytes, True
    return request


def _report(done: core.Request, status: Status | None) -> None:
    if status is not None:
        status._fill(done)


class FileAccess(Handle[FileObject]):
    _error_class = ErrorClass.FILE

    @property
    def _file(self) -> File:
        return self._object.file

    def _at(self, offset: int) -> Claim:
        position = self._file.position_at(c_int(offset))
        return lambda nbytes: position

    def _begin(self, access: Callable[[Claim, Any], core.Request], claim: Claim, buf: Any) -> None:
        if self._object.split is not None:
            # ompio's class for this depends on the kind of call.
            error_class = ErrorClass.OTHER if claim == self._file.claim else ErrorClass.REQUEST
            raise MpiError(error_class, "a split collective is under way on the file; end that one first")
        self._object.split = access(claim, buf)

    def _end(self, status: Status | None) -> None:
        done, self._object.split = self._object.split, None
        if done is None:
            raise MpiError(ErrorClass.REQUEST, "no split collective has begun on the file")
        _report(done, status)

    def Read_at(self, offset: int, buf: Any, status: Status | None = None) -> None:
        _report(self._object.read(self._at(offset), buf), status)

    def Iread_at(self, offset: int, buf: Any) -> Request:
        return Request._of(self._object.read(self._at(offset), buf), self)

    def Read_at_all(self, offset: int, buf: Any, status: Status | None = None) -> None:
        _report(self._object.read(self._at(offset), buf, collective=True), status)

    def Iread_at_all(self, offset: int, buf: Any) -> Request:
        return Request._of(self._object.read(self._at(offset), buf), self)

    def Read_at_all_begin(self, offset: int, buf: Any) -> None:
        self._begin(self._object.read, self._at(offset), buf)

    def Read_at_all_end(self, buf: Any, status: Status | None = None) -> None:
        self._end(status)

    def Write_at(self, offset: int, buf: Any, status: Status | None = None) -> None:
        _report(self._object.write(self._at(offset), buf), status)

    def Iwrite_at(self, offset: int, buf: Any) -> Request:
        return Request._of(self._object.write(self._at(offset), buf), self)

    def Write_at_all(self, offset: int, buf: Any, status: Status | None = None) -> None:
        _report(self._object.write(self._at(offset), buf, collective=True), status)

    def Iwrite_at_all(self, offset: int, buf: Any) -> Request:
        return Request._of(self._object.write(self._at(offset), buf), self)

    def Write_at_all_begin(self, offset: int, buf: Any) -> None:
        self._begin(self._object.write, self._at(offset), buf)

    def Write_at_all_end(self, buf: Any, status: Status | None = None) -> None:
        self._end(status)

    def Read(self, buf: Any, status: Status | None = None) -> None:
        _report(self._object.read(self._file.claim, buf), status)

    def Iread(self, buf: Any) -> Request:
        return Request._of(self._object.read(self._file.claim, buf), self)

    def Read_all(self, buf: Any, status: Status | None = None) -> None:
        _report(self._object.read(self._file.claim, buf, collective=True), status)

    def Iread_all(self, buf: Any) -> Request:
        return Request._of(self._object.read(self._file.claim, buf), self)

    def Read_all_begin(self, buf: Any) -> None:
        self._begin(self._object.read, self._file.claim, buf)

    def Read_all_end(self, buf: Any, status: Status | None = None) -> None:
        self._end(status)

    def Write(self, buf: Any, status: Status | None = None) -> None:
        _report(self._object.write(self._file.claim, buf), status)

    def Iwrite(self, buf: Any) -> Request:
        return Request._of(self._object.write(self._file.claim, buf), self)

    def Write_all(self, buf: Any, status: Status | None = None) -> None:
        _report(self._object.write(self._file.claim, buf, collective=True), status)

    def Iwrite_all(self, buf: Any) -> Request:
        return Request._of(self._object.write(self._file.claim, buf), self)

    def Write_all_begin(self, buf: Any) -> None:
        self._begin(self._object.write, self._file.claim, buf)

    def Write_all_end(self, buf: Any, status: Status | None = None) -> None:
        self._end(status)

    def Read_shared(self, buf: Any, status: Status | None = None) -> None:
        _report(self._object.read(self._file.module.advance_shared, buf), status)

    def Iread_shared(self, buf: Any) -> Request:
        return Request._of(self._object.read(self._file.module.advance_shared, buf), self)

    def Write_shared(self, buf: Any, status: Status | None = None) -> None:
        _report(self._object.write(self._file.module.advance_shared, buf), status)

    def Iwrite_shared(self, buf: Any) -> Request:
        return Request._of(self._object.write(self._file.module.advance_shared, buf), self)

    def Read_ordered(self, buf: Any, status: Status | None = None) -> None:
        _report(self._object.read(self._file.claim_in_order, buf, collective=True), status)

    def Read_ordered_begin(self, buf: Any) -> None:
        self._begin(self._object.read, self._file.claim_in_order, buf)

    def Read_ordered_end(self, buf: Any, status: Status | None = None) -> None:
        self._end(status)

    def Write_ordered(self, buf: Any, status: Status | None = None) -> None:
        _report(self._object.write(self._file.claim_in_order, buf, collective=True), status)

    def Write_ordered_begin(self, buf: Any) -> None:
        self._begin(self._object.write, self._file.claim_in_order, buf)

    def Write_ordered_end(self, buf: Any, status: Status | None = None) -> None:
        self._end(status)
