"""`MPI.Status`."""

from __future__ import annotations

from array import array
from typing import Any, Self

from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.datatype import BYTE, Datatype
from mpibed_runtime.api.exception import PUBLIC_MODULE
from mpibed_runtime.api.handle import guard
from mpibed_runtime.core import request as core
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED

F_SOURCE, F_TAG, F_ERROR, _CANCELLED, _NBYTES, F_STATUS_SIZE = range(6)


class Status:
    __module__ = PUBLIC_MODULE

    _fields: array[int]

    def __new__(cls, status: Status | None = None) -> Self:
        if not isinstance(status, Status | None):
            raise TypeError(f"expected MPI.Status, got {type(status).__name__}")
        self = super().__new__(cls)
        self._fields = array(
            "q", (core.ANY_SOURCE, core.ANY_TAG, 0, 0, 0) if status is None else status._fields
        )
        return self

    def _fill(self, status: core.Envelope) -> None:
        fields = self._fields
        fields[F_SOURCE], fields[F_TAG], fields[_NBYTES] = status.source, status.tag, status.size
        fields[_CANCELLED] = status.cancelled
        fields[F_ERROR] = status.error.error_class if status.error else 0

    def __eq__(self, other: object) -> bool:
        return self._fields == other._fields if isinstance(other, Status) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), {"_fields": self._fields[:]}

    def Get_source(self) -> int:
        return self._fields[F_SOURCE]

    def Set_source(self, source: int) -> None:
        self._fields[F_SOURCE] = c_int(source)

    def Get_tag(self) -> int:
        return self._fields[F_TAG]

    def Set_tag(self, tag: int) -> None:
        self._fields[F_TAG] = c_int(tag)

    def Get_error(self) -> int:
        return self._fields[F_ERROR]

    def Set_error(self, error: int) -> None:
        self._fields[F_ERROR] = c_int(error)

    def Is_cancelled(self) -> bool:
        return bool(self._fields[_CANCELLED])

    def Set_cancelled(self, flag: bool) -> None:
        self._fields[_CANCELLED] = bool(flag)

    @guard
    def Get_count(self, datatype: Datatype = BYTE) -> int:
        size = Datatype._checked(datatype)._object.usable().size
        count, rest = divmod(self._fields[_NBYTES], size) if size else (0, 0)
        return UNDEFINED if rest else count

    @guard
    def Get_elements(self, datatype: Datatype) -> int:
        elements = Datatype._checked(datatype)._typemap.elements_in(self._fields[_NBYTES])
        return UNDEFINED if elements is None else elements

    @guard
    def Set_elements(self, datatype: Datatype, count: int) -> None:
        if count < 0:
            raise MpiError(ErrorClass.COUNT, f"count {count} is negative")
        self._fields[_NBYTES] = Datatype._checked(datatype)._typemap.bytes_in(c_int(count))

    def tomemory(self) -> memoryview:
        return memoryview(self._fields)

    def py2f(self) -> list[int]:
        return self._fields.tolist()

    @classmethod
    def f2py(cls, arg: list[int]) -> Self:
        self = cls()
        self.tomemory()[:] = array("q", arg)
        return self

    source = property(Get_source, Set_source)
    tag = property(Get_tag, Set_tag)
    error = property(Get_error, Set_error)
    cancelled = property(Is_cancelled, Set_cancelled)
    count = property(Get_count, lambda self, count: self.Set_elements(BYTE, count))
