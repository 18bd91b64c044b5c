"""Arguments that point into the program's memory: results, arrays and statuses.

Nothing is read until a function asks, since many arguments mean something only on some ranks.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Sequence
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
    """How values of one kind lie in memory."""

    layout: struct.Struct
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
        value: V = self._codec.decode(self._codec.layout.unpack_from(SPACE, _not_null(self.address))[0])
        return value

    def set(self, value: V) -> None:
        self._codec.layout.pack_into(SPACE, _not_null(self.address), self._codec.encode(value))

    def read(self, count: int) -> list[V]:
        if count < 0:
            raise MpiError(ErrorClass.ARG, f"an array cannot have {count} items")
        if not count:
            return []
        raw = struct.unpack_from(f"{count}{self._codec.layout.format}", SPACE, _not_null(self.address))
        return list(map(self._codec.decode, raw))

    def write(self, values: Sequence[V]) -> None:
        if values:
            raw = map(self._codec.encode, values)
            struct.pack_into(
                f"{len(values)}{self._codec.layout.format}", SPACE, _not_null(self.address), *raw
            )

    def held(self, count: int = 1) -> Held[V]:
        return Held(self._codec, self.address, self.read(count))


def set_each(outs: Iterable[Pointer[int]], values: Iterable[int]) -> None:
    for out, value in zip(outs, values, strict=True):
        out.set(value)


class Held(Generic[V]):
    """Lends copies of handles to a call that may free them. Those turn null, even if the call fails."""

    __slots__ = ("_address", "_codec", "_copies", "_handles")

    def __init__(self, codec: Codec, address: int, handles: list[Any]) -> None:
        self._codec, self._address, self._handles = codec, address, handles

    def __enter__(self) -> list[V]:
        self._copies = [handle._wrap(handle._target) for handle in self._handles]
        return self._copies

    def __exit__(self, *_: object) -> None:
        layout = self._codec.layout
        for index, copy in enumerate(self._copies):
            if copy._target is not (handle := self._handles[index])._target:
                release(handle)
                layout.pack_into(SPACE, self._address + index * layout.size, self._codec.encode(copy))


class StatusPointer:
    """The address of a status, or 0 if the program ignores it.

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


class StatusArray:
    """The same for an array of statuses: `with` gives a list for a call to add to, or None."""

    __slots__ = ("_address", "_statuses")

    def __init__(self, address: int) -> None:
        self._address = address

    def __enter__(self) -> list[Status] | None:
        self._statuses: list[Status] = []
        return self._statuses if self._address else None

    def __exit__(self, *_: object) -> None:
        for index, status in enumerate(self._statuses):
            _STATUS.pack_into(SPACE, self._address + index * _STATUS.size, *status.py2f())
