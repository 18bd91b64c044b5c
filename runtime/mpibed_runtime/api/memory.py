"""Two things that mpi4py does in C: view the memory at an address, and let a class export a buffer."""

from __future__ import annotations

import ctypes
import sys
from ctypes import c_char_p, c_int, c_uint, c_void_p, py_object
from typing import TYPE_CHECKING, Any

from mpibed_runtime.core.memory import get_buffer, python_api

# One type that is long enough for any region, since each new length of ctypes array costs a new class.
_Memory: Any = type("_Memory", (ctypes.c_ubyte * (sys.maxsize // 2),), {})


def view_at(address: int, nbytes: int, owner: object = None, readonly: bool = False) -> memoryview:
    """View memory as bytes, keeping `owner` alive for as long as the view or a slice of it."""
    memory = _Memory.from_address(address)
    memory.owner = owner
    view = memoryview(memory).cast("B")[:nbytes]
    return view.toreadonly() if readonly else view


def _exporting_base() -> type:
    """Make a class that calls `__buffer__`, which Python itself does only from 3.12 on."""

    class Slot(ctypes.Structure):
        _fields_ = (("number", c_int), ("function", c_void_p))

    class Spec(ctypes.Structure):
        _fields_ = (
            ("name", c_char_p),
            ("basicsize", c_int),
            ("itemsize", c_int),
            ("flags", c_uint),
            ("slots", ctypes.POINTER(Slot)),
        )

    def export(self: Any, exported: int, flags: int) -> int:
        try:
            return int(get_buffer(self.__buffer__(flags), exported, flags))
        except Exception:  # ctypes lets no exception out of a callback
            return -1

    getbuffer_slot, subclassable = 1, 1 << 10
    callback = ctypes.PYFUNCTYPE(c_int, py_object, c_void_p, c_int)(export)
    slots = (Slot * 2)(Slot(getbuffer_slot, ctypes.cast(callback, c_void_p)))
    spec = Spec(b"mpi4py.MPI.Exporter", 0, 0, subclassable, slots)
    base: Any = python_api("PyType_FromSpec", py_object, c_void_p)(ctypes.byref(spec))
    base._keep_alive = callback, spec
    return base  # type: ignore[no-any-return]


if TYPE_CHECKING or sys.version_info >= (3, 12):

    class Exporter:
        """The base of a class that defines `__buffer__(self, flags) -> memoryview`."""

else:
    Exporter = _exporting_base()
