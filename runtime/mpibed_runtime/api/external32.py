"""The `external32` representation: big-endian values of fixed sizes, converted from and to packed bytes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from mpibed_runtime.core.datatype import Typemap
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.mca.step import step

_NARROWED = {"MPI_LONG": "i", "MPI_UNSIGNED_LONG": "I", "MPI_WCHAR": "H"}
_NATIVE = {"c": "B", "w": "I", "F": "f", "D": "d", "G": "g"}  # a complex value is two real ones

# Long doubles become IEEE binary128.
_QUAD_BYTES, _QUAD_FRACTION, _QUAD_BIAS, _QUAD_SPECIAL = 16, 112, 16383, 0x7FFF


def check_name(datarep: str) -> None:
    if datarep != "external32":
        raise MpiError(ErrorClass.UNSUPPORTED_DATAREP, f"{datarep!r} is not 'external32'")


@step
def external_code(basic: Typemap, native: str) -> str:
    """Give the NumPy type character of a basic type in external32, given its native one."""
    return _NARROWED.get(basic.name, native)


def _runs(datatype: Typemap, count: int) -> Iterator[tuple[Any, Any, int]]:
    """Yield the native and the external NumPy type of each run of values, and the run's length."""
    import numpy as np

    for basic, repeats in datatype.signature_of(count):
        native = np.dtype(_NATIVE.get(basic.code, basic.code))
        external = f"V{_QUAD_BYTES}" if native.char == "g" else ">" + external_code(basic, native.char)
        yield native, np.dtype(external), repeats * basic.size // native.itemsize


def size(datatype: Typemap, count: int) -> int:
    return count * sum(external.itemsize * length for _, external, length in _runs(datatype, 1))


def native_size(datatype: Typemap, nbytes: int) -> int:
    """Give the packed size of the values that are whole in `nbytes` of external data."""
    items, rest = divmod(nbytes, size(datatype, 1) or 1)
    packed = items * datatype.size
    for native, external, length in _runs(datatype, 1):
        taken = min(length, rest // external.itemsize)
        packed, rest = packed + taken * native.itemsize, rest - taken * external.itemsize
        if taken < length:
            break
    return packed


def encode(data: memoryview, datatype: Typemap, count: int) -> bytes:
    import numpy as np

    pieces: list[bytes] = []
    for native, external, length in _runs(datatype, count):
        values, data = np.frombuffer(data, native, length), data[native.itemsize * length :]
        if native.char == "g":
            pieces += map(_to_quad, values)
        else:
            pieces.append(values.astype(external).tobytes())
    return b"".join(pieces)


def decode(data: memoryview, datatype: Typemap, count: int) -> bytes:
    import numpy as np

    pieces = []
    for native, external, length in _runs(datatype, count):
        values: Any = np.frombuffer(data, external, length)
        data = data[external.itemsize * length :]
        if native.char == "g":
            values = [_from_quad(bytes(value)) for value in values]
        pieces.append(np.array(values).astype(native).tobytes())
    return b"".join(pieces)


def _to_quad(value: Any) -> bytes:
    import numpy as np

    if not np.isfinite(value):
        bits = _QUAD_SPECIAL << _QUAD_FRACTION
        if np.isnan(value):
            bits |= 1 << (_QUAD_FRACTION - 1)
    elif value:
        # The format leaves out the significand's leading 1. Adding it raises the exponent field by one, so
        # that field starts one too low. A subnormal value has no leading 1, and its field stays 0.
        exponent = max(int(np.frexp(value)[1]) - 1, 1 - _QUAD_BIAS)
        significand = int(np.ldexp(abs(value), _QUAD_FRACTION - exponent))
        bits = ((exponent + _QUAD_BIAS - 1) << _QUAD_FRACTION) + significand
    else:
        bits = 0
    return (int(np.signbit(value)) << 127 | bits).to_bytes(_QUAD_BYTES, "big")


def _from_quad(data: bytes) -> Any:
    import numpy as np

    head, fraction = divmod(int.from_bytes(data, "big"), 1 << _QUAD_FRACTION)
    negative, biased = divmod(head, _QUAD_SPECIAL + 1)
    if biased == _QUAD_SPECIAL:
        value = np.longdouble(math.nan if fraction else math.inf)
    else:
        leading_one = 1 << _QUAD_FRACTION if biased else 0  # a subnormal value has none
        significand = leading_one | fraction
        value = np.ldexp(np.longdouble(significand), max(biased, 1) - _QUAD_BIAS - _QUAD_FRACTION)
    return -value if negative else value
