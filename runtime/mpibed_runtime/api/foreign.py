"""Arrays that offer DLPack or the CUDA array interface instead of Python's buffer protocol.

The runtime has no device: it reads their addresses as host memory, which suits tensors on the CPU
and the stand-ins for device arrays that tests use.
"""

from __future__ import annotations

import ctypes
import operator
import sys
import warnings
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from math import prod
from typing import Any, NamedTuple

from mpibed_runtime.api.memory import view_at
from mpibed_runtime.core.memory import python_api

_CPU = 1
_READ_ONLY = 1
_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_HOST_ORDERS = ("|", "=", "<" if sys.byteorder == "little" else ">")

_capsule_has_name = python_api("PyCapsule_IsValid", c_int, ctypes.py_object, c_char_p)
_capsule_pointer = python_api("PyCapsule_GetPointer", c_void_p, ctypes.py_object, c_char_p)


class Exported(NamedTuple):
    view: memoryview  # of bytes
    code: str  # a struct format or a NumPy type string such as "i4"; its byte order may be foreign
    on_device: bool = False


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("kind", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager", c_void_p * 2),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


def export_foreign(array: Any) -> Exported:
    if hasattr(array, "__dlpack__"):
        return _from_dlpack(array)
    if hasattr(array, "__cuda_array_interface__"):
        return _from_cuda_interface(array)
    raise TypeError(f"expected a buffer, such as an array, got {type(array).__name__}")


def _count_items(shape: Sequence[int], strides: Sequence[int] | None, step: int) -> int:
    """Count the items. Raise BufferError unless they lie `step` apart, in C or Fortran order."""
    if min(shape, default=0) < 0:
        raise BufferError(f"the shape {tuple(shape)} has a negative length")
    items: int = prod(shape)
    if strides is not None and items:
        axes = [(length, stride) for length, stride in zip(shape, strides, strict=True) if length != 1]
        if not (_is_packed(axes, step) or _is_packed(axes[::-1], step)):
            raise BufferError(f"the array is not contiguous: shape {tuple(shape)}, strides {tuple(strides)}")
    return items


def _is_packed(axes: list[tuple[int, int]], step: int) -> bool:
    for length, stride in axes:
        if stride != step:
            return False
        step *= length
    return True


def _from_dlpack(array: Any) -> Exported:
    device, _ = map(operator.index, array.__dlpack_device__())
    stream = {} if device == _CPU else {"stream": -1}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **stream)
    except TypeError:  # a producer from before DLPack 1.0
        capsule = array.__dlpack__(**stream)
    tensor, readonly = _open_capsule(capsule)
    if tensor.ndim < 0 or (tensor.ndim and not tensor.shape):
        raise BufferError(f"the DLPack tensor has no valid shape for its {tensor.ndim} dimensions")
    strides = tensor.strides[: tensor.ndim] if tensor.strides else None
    itemsize = tensor.bits * tensor.lanes // 8
    nbytes = itemsize * _count_items(tensor.shape[: tensor.ndim], strides, 1)
    code = f"{_DLPACK_KINDS[tensor.kind]}{tensor.bits // 8}" if tensor.kind in _DLPACK_KINDS else "B"
    if (code, tensor.lanes) == ("f16", 2):  # a complex long double, whose bits overflow their field
        code = "c32"
    # The capsule is borrowed, not consumed: its own destructor releases the tensor once the view is gone.
    view = view_at((tensor.data or 0) + tensor.byte_offset, nbytes, (array, capsule), readonly)
    return Exported(view, code, device != _CPU)


def _open_capsule(capsule: object) -> tuple[_Tensor, bool]:
    """Return the tensor, and whether it is read-only."""
    if _capsule_has_name(capsule, b"dltensor"):
        return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), False
    if not _capsule_has_name(capsule, b"dltensor_versioned"):
        raise BufferError(f"__dlpack__ returned {capsule!r}, which is not an unused DLPack capsule")
    versioned = _VersionedTensor.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
    if versioned.version[0] != 1:
        raise BufferError(f"DLPack version {versioned.version[0]} is not supported; version 1 is")
    return versioned.tensor, bool(versioned.flags & _READ_ONLY)


def _from_cuda_interface(array: Any) -> Exported:
    interface = array.__cuda_array_interface__
    (address, readonly), typestr, shape = interface["data"], interface["typestr"], tuple(interface["shape"])
    itemsize = int(typestr[2:])
    if interface.get("mask") is not None:
        raise BufferError("a masked array cannot be a message")
    if typestr[0] not in _HOST_ORDERS:
        raise BufferError(f"the byte order of {typestr!r} is not this machine's")
    code = typestr[1:]
    if interface.get("descr") is not None and list(interface["descr"]) != [("", typestr)]:
        warnings.warn("the fields of a structured array are ignored: it is sent as bytes", RuntimeWarning, 2)
        code = "B"
    nbytes = itemsize * _count_items(shape, interface.get("strides"), itemsize)
    return Exported(view_at(address or 0, nbytes, array, readonly), code, on_device=True)
