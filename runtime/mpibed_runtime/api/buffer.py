"""`MPI.buffer`, the special addresses, and the bytes behind any object that a program passes as memory."""

from __future__ import annotations

import operator
from typing import Any, Self

from mpibed_runtime.api.exception import PUBLIC_MODULE
from mpibed_runtime.api.foreign import Exported, export_foreign
from mpibed_runtime.api.memory import Exporter, view_at
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.memory import address_of


class _Address(int):
    """A constant that stands in the place of a buffer."""

    __module__ = PUBLIC_MODULE
    _name: str
    _value: int

    def __new__(cls) -> Self:
        return super().__new__(cls, cls._value)

    def __reduce_ex__(self, protocol: object) -> str:
        return self._name

    def __repr__(self) -> str:
        return self._name


class BottomType(_Address):
    __module__, _name, _value = PUBLIC_MODULE, "BOTTOM", 0


class InPlaceType(_Address):
    __module__, _name, _value = PUBLIC_MODULE, "IN_PLACE", 1


class BufferAutomaticType(_Address):
    __module__, _name, _value = PUBLIC_MODULE, "BUFFER_AUTOMATIC", 2


BOTTOM, IN_PLACE, BUFFER_AUTOMATIC = BottomType(), InPlaceType(), BufferAutomaticType()
NOWHERE = view_at(0, 0)  # the memory of BOTTOM and of None


def export(memory: Any, writable: bool = False) -> Exported:
    """View a contiguous array of any kind as bytes. None and BOTTOM are no bytes, at address zero."""
    if memory is None or memory is BOTTOM:
        return Exported(NOWHERE, "B")
    if isinstance(memory, buffer):
        exported = Exported(memory._view, "B", memory._on_device)
    else:
        try:
            view = memoryview(memory)
        except TypeError:
            exported = export_foreign(memory)
        else:
            exported = Exported(_as_bytes(view), view.format)
    if writable and exported.view.readonly:
        raise BufferError(f"MPI must write to this {type(memory).__name__}, but it is read-only")
    return exported


def _as_bytes(view: memoryview) -> memoryview:
    if view.c_contiguous and view.nbytes:
        return view.cast("B")
    if view.nbytes and not view.f_contiguous:
        raise BufferError("the array is not contiguous; pass a copy, or describe it with a derived datatype")
    # `cast` refuses an empty view and one in Fortran order, so go by the address.
    return view_at(address_of(view), view.nbytes, view, view.readonly)


class buffer(Exporter):
    """Bytes of memory with an address. `obj` is what owns them, if anything does."""

    __module__ = PUBLIC_MODULE
    format = "B"
    itemsize = 1

    obj: Any = None
    _view = NOWHERE
    _on_device = False

    def __init__(self, *memory: Any) -> None:
        if memory:
            (self.obj,) = memory
            if self.obj is None:
                raise TypeError("expected a buffer, such as an array, got None")
            self._view, _, self._on_device = export(self.obj)

    @staticmethod
    def _over(view: memoryview, obj: Any = None, on_device: bool = False) -> buffer:
        self = buffer()
        self._view, self.obj, self._on_device = view, obj, on_device
        return self

    @staticmethod
    def allocate(nbytes: int, clear: bool = False) -> buffer:
        return buffer(bytearray(operator.index(nbytes)))

    @staticmethod
    def frombuffer(obj: Any, readonly: bool = False) -> buffer:
        if readonly:
            return buffer(obj).toreadonly()
        export(obj, writable=True)
        return buffer(obj)

    @staticmethod
    def fromaddress(address: int, nbytes: int, readonly: bool = False) -> buffer:
        if nbytes < 0 or (nbytes and not address):
            raise ValueError(f"there cannot be {nbytes} bytes at address {address}")
        return buffer._over(view_at(address, nbytes, readonly=readonly))

    @property
    def address(self) -> int:
        return address_of(self._view)

    @property
    def nbytes(self) -> int:
        return len(self._view)

    @property
    def readonly(self) -> bool:
        return self._view.readonly

    def cast(self, format: Any, *shape: Any) -> memoryview:
        return self._on_host().cast(format, *shape)

    def tobytes(self, order: str | None = None) -> bytes:
        return self._on_host().tobytes()

    def toreadonly(self) -> buffer:
        return self._over(self._view.toreadonly(), self.obj, self._on_device)

    def release(self) -> None:
        self._view, self.obj, self._on_device = NOWHERE, None, False

    def _on_host(self) -> memoryview:
        if self._on_device:
            raise BufferError("this buffer is device memory, which Python cannot read")
        return self._view

    def _slice(self, item: slice) -> memoryview:
        if item.step not in (None, 1):
            raise IndexError("a slice of a buffer cannot have a step")
        return self._view[item]

    def __buffer__(self, flags: int) -> memoryview:
        return self._on_host()[:]

    def __len__(self) -> int:
        return len(self._view)

    def __getitem__(self, item: int | slice) -> int | buffer:
        if isinstance(item, slice):
            return self._over(self._slice(item), self.obj, self._on_device)
        return self._on_host()[item]

    def __setitem__(self, item: int | slice, value: Any) -> None:
        view = self._on_host()
        if not isinstance(item, slice):
            view[item] = value
            return
        target = self._slice(item)
        target[:] = bytes([value]) * len(target) if isinstance(value, int) else export(value).view

    def __delitem__(self, item: int | slice) -> None:
        raise NotImplementedError("a buffer has a fixed length")


def Alloc_mem(size: int, info: object = None) -> buffer:
    if size < 0:
        raise MpiError(ErrorClass.ARG, f"size {size} is negative")
    return buffer.allocate(int(size))


def Free_mem(mem: Any) -> None:
    if isinstance(mem, buffer):
        mem.release()


def Get_address(location: Any) -> int:
    return address_of(export(location).view)


def Aint_add(base: int, disp: int) -> int:
    return base + disp


def Aint_diff(addr1: int, addr2: int) -> int:
    return addr1 - addr2
