"""Arguments that point into the program's memory: results, arrays and statuses.

Nothing is read until a function asks, since many arguments mean something only on some ranks.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from mpibed_runtime.api.status import Status
from mpibed_runtime.compiled.handles import release
from mpibed_runtime.compiled.memory import SPACE
from mpibed_runtime.core.errors import ErrorClass, MpiError

V = TypeVar("V")

# MPI_SOURCE, MPI_TAG, MPI_ERROR, whether it was cancelled, and the count of bytes. Fortran has the same.
_STATUS = struct.Struct("=iiiiq")
_ERROR = 2


class Codec(NamedTuple):
    """How values of one kind lie in memory. `code` is a format character of `struct`."""

    code: str
    decode: Callable[[int], Any]
    encode: Callable[[Any], int]
    fortran: bool


def _not_null(address: int) -> int:
    if not address:
        raise MpiError(ErrorClass.ARG, "an argument is a null pointer")
    return address


class Pointer(Generic[V]):
    """The address of one value, or of an array."""

    __slots__ = ("_codec", "address")

    def __init__(self, codec: Codec, address: int) -> None:
        self._codec, self.address = codec, address

    @property
    def fortran(self) -> bool:
        return self._codec.fortran

    def get(self) -> V:
        value: V = self._codec.decode(struct.unpack_from(self._codec.code, SPACE, _not_null(self.address))[0])
        return value

    def set(self, value: V) -> None:
        struct.pack_into(self._codec.code, SPACE, _not_null(self.address), self._codec.encode(value))

    def read(self, count: int) -> list[V]:
        if count < 0:
            raise MpiError(ErrorClass.ARG, f"an array cannot have {count} items")
        if not count:
            return []
        raw = struct.unpack_from(f"{count}{self._codec.code}", SPACE, _not_null(self.address))
        return list(map(self._codec.decode, raw))

    def write(self, values: Sequence[V]) -> None:
        if values:
            raw = map(self._codec.encode, values)
            struct.pack_into(f"{len(values)}{self._codec.code}", SPACE, _not_null(self.address), *raw)

    @contextmanager
    def held(self, count: int = 1) -> Iterator[list[V]]:
        """Lend copies of handles to a call that may free them. Those turn null, even if the call fails."""
        before: list[Any] = self.read(count)
        copies = [handle._wrap(handle._target) for handle in before]
        try:
            yield copies
        finally:
            size = struct.calcsize(self._codec.code)
            for index, (handle, copy) in enumerate(zip(before, copies, strict=True)):
                if copy._target is not handle._target:
                    release(handle)
                    Pointer(self._codec, self.address + index * size).set(copy)


class StatusPointer:
    """The address of a status or of an array of them, or 0 if the program ignores it.

    `with pointer as status` gives a status to fill in, or None, and then stores it even if the call failed.
    """

    __slots__ = ("_status", "address")

    def __init__(self, address: int) -> None:
        self.address = address

    def __enter__(self) -> Status | None:
        self._status = Status() if self.address else None
        return self._status

    def __exit__(self, *_: object) -> None:
        if self._status is not None:
            self.set(self._status)

    def get(self) -> Status:
        return Status.f2py(list(_STATUS.unpack_from(SPACE, _not_null(self.address))))

    def set(self, status: Status, with_error: bool = False) -> None:
        """Store a status. The standard lets only calls that fill several of them change MPI_ERROR."""
        fields = status.py2f()
        if not with_error:
            fields[_ERROR] = _STATUS.unpack_from(SPACE, _not_null(self.address))[_ERROR]
        _STATUS.pack_into(SPACE, _not_null(self.address), *fields)

    @contextmanager
    def several(self) -> Iterator[list[Status] | None]:
        """Give a list for a call to add statuses to, or None, and then store them even if the call failed."""
        statuses: list[Status] = []
        try:
            yield statuses if self.address else None
        finally:
            for index, status in enumerate(statuses):
                StatusPointer(self.address + index * _STATUS.size).set(status, with_error=True)
