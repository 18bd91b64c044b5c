"""The predefined datatypes, keyed by their names without the `MPI_` prefix."""

import ctypes
from typing import Any

from mpibed_runtime.core.datatype.typemap import Part, Typemap

_C_TYPES: dict[str, Any] = {
    "?": ctypes.c_bool,
    "b": ctypes.c_byte,
    "h": ctypes.c_short,
    "i": ctypes.c_int,
    "l": ctypes.c_long,
    "q": ctypes.c_longlong,
    "e": ctypes.c_int16,  # half precision, which C lacks
    "f": ctypes.c_float,
    "d": ctypes.c_double,
    "g": ctypes.c_longdouble,
    "c": ctypes.c_char,
    "w": ctypes.c_wchar,
}

# Each entry is NAME:NumPy type character. The families are those by which the standard defines reductions.
# Open MPI also reduces MPI_CHAR and MPI_BYTE as integers.
_FAMILIES = {
    "integer": "SIGNED_CHAR:b SHORT:h INT:i LONG:l LONG_LONG:q UNSIGNED_CHAR:B UNSIGNED_SHORT:H UNSIGNED:I "
    "UNSIGNED_LONG:L UNSIGNED_LONG_LONG:Q INT8_T:b INT16_T:h INT32_T:i INT64_T:l UINT8_T:B UINT16_T:H "
    "UINT32_T:I UINT64_T:L INTEGER:i INTEGER1:b INTEGER2:h INTEGER4:i INTEGER8:l AINT:l OFFSET:q COUNT:q "
    "BYTE:B CHAR:c",
    "float": "FLOAT:f DOUBLE:d LONG_DOUBLE:g FLOAT16_T:e FLOAT32_T:f FLOAT64_T:d REAL:f DOUBLE_PRECISION:d "
    "REAL2:e REAL4:f REAL8:d REAL16:g",
    "complex": "C_FLOAT_COMPLEX:F C_DOUBLE_COMPLEX:D C_LONG_DOUBLE_COMPLEX:G CXX_FLOAT_COMPLEX:F "
    "CXX_DOUBLE_COMPLEX:D CXX_LONG_DOUBLE_COMPLEX:G COMPLEX:F DOUBLE_COMPLEX:D COMPLEX8:F COMPLEX16:D "
    "COMPLEX32:G",
    "logical": "C_BOOL:? CXX_BOOL:? LOGICAL:i LOGICAL1:b LOGICAL2:h LOGICAL4:i LOGICAL8:l",
    "opaque": "PACKED:B WCHAR:w CHARACTER:c",
}

PREDEFINED: dict[str, Typemap] = {}


def _define(name: str, family: str, datatype: Typemap) -> None:
    datatype.name, datatype.family = f"MPI_{name}", family
    PREDEFINED[name] = datatype


def _define_all() -> None:
    for family, entries in _FAMILIES.items():
        for entry in entries.split():
            name, code = entry.split(":")
            scalar = _C_TYPES[code.lower()]
            size = ctypes.sizeof(scalar) * (2 if family == "complex" else 1)
            _define(name, family, Typemap.basic(code, size, ctypes.alignment(scalar)))
    # The (value, index) pairs of MINLOC and MAXLOC, laid out as C structs.
    index = PREDEFINED["INT"]
    for name in ("SHORT", "INT", "LONG", "FLOAT", "DOUBLE", "LONG_DOUBLE"):
        value = PREDEFINED[name]
        pair = Typemap([Part(value, 0, 1, 0), Part(index, max(value.size, index.alignment), 1, 0)])
        _define("2INT" if value is index else f"{name}_INT", "pair", pair)
    # Fortran's pairs have an index of the value's own type.
    for name in ("INTEGER", "REAL", "DOUBLE_PRECISION", "COMPLEX", "DOUBLE_COMPLEX"):
        value = PREDEFINED[name]
        pair = Typemap([Part(value, 0, 1, 0), Part(value, value.size, 1, 0)])
        _define(f"2{name}", "opaque" if value.family == "complex" else "pair", pair)
    for name in ("LB", "UB"):
        _define(name, "opaque", marker := Typemap())
        marker.sets_lb, marker.sets_ub = name == "LB", name == "UB"


_define_all()
BYTE = PREDEFINED["BYTE"]
