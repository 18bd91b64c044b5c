"""The program's memory, and its buffers as the specifications that `api` takes. Nothing is copied."""

from __future__ import annotations

import sys
from typing import Any

from mpibed_runtime.api.buffer import BOTTOM, IN_PLACE
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.memory import view_at
from mpibed_runtime.core.errors import ErrorClass, MpiError

#: Every address, as one array of bytes.
SPACE = view_at(0, sys.maxsize // 2)
# A datatype may reach below its buffer's address. `api.specs` allows that within the array named `base`.
SPACE.obj.base = SPACE  # type: ignore[attr-defined]

_ANYWHERE = SPACE[4096:]  # for a buffer of which no byte is touched


def counted(count: int) -> int:
    if count < 0:
        raise MpiError(ErrorClass.COUNT, f"count {count} is negative")
    return count


def memory_at(address: int) -> Any:
    """Give the memory that starts at an address, or the constant that the address stands for."""
    if address > IN_PLACE:
        return SPACE[address:]
    return IN_PLACE if address else BOTTOM


def data(address: int, count: int, datatype: Datatype) -> Any:
    """Specify `count` items. Those of a basic type get the form that `api` reads fastest."""
    target = datatype._target
    if target is not None and target.typemap.code and count > 0 and address > IN_PLACE:
        return SPACE[address : address + count * target.typemap.size], datatype
    return block(address, count, datatype)


def block(address: int, count: int, datatype: Datatype) -> Any:
    """Specify blocks of `count` items each, as many as the call needs."""
    if address == IN_PLACE:
        return IN_PLACE
    typemap = datatype._object.usable()
    if not counted(count) * typemap.size:
        return _ANYWHERE, count, datatype
    if not address and not typemap.true_lb:
        raise MpiError(ErrorClass.BUFFER, "the buffer is a null pointer")
    return memory_at(address), count, datatype


def bytes_at(address: int, size: int) -> memoryview:
    if size < 0:
        raise MpiError(ErrorClass.SIZE, f"size {size} is negative")
    return SPACE[address : address + size]
