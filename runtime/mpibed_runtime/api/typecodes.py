"""The objects behind datatype handles, and the codes by which arrays and programs name them."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.core import datatype as core
from mpibed_runtime.core.errors import ErrorClass, MpiError


class DatatypeObject(Opaque):
    """A type map, and the call that built it: `old.Create_<combiner>(**arguments)`."""

    def __init__(
        self,
        typemap: core.Typemap,
        combiner: str = "NAMED",
        old: DatatypeObject | None = None,
        arguments: Mapping[str, Any] | None = None,
    ) -> None:
        self.typemap = typemap
        self.combiner = combiner
        self.old = old
        self.arguments = arguments or {}
        self.committed = bool(typemap.name)

    def usable(self) -> core.Typemap:
        if not self.committed:
            raise MpiError(ErrorClass.TYPE, "the datatype is not committed; call its Commit method first")
        return self.typemap


NAMED = {name: DatatypeObject(typemap) for name, typemap in core.PREDEFINED.items()}

_CHARACTERS = (
    "?:C_BOOL b:SIGNED_CHAR h:SHORT i:INT l:LONG q:LONG_LONG B:UNSIGNED_CHAR H:UNSIGNED_SHORT I:UNSIGNED "
    "L:UNSIGNED_LONG Q:UNSIGNED_LONG_LONG e:FLOAT16_T f:FLOAT d:DOUBLE g:LONG_DOUBLE F:C_FLOAT_COMPLEX "
    "D:C_DOUBLE_COMPLEX G:C_LONG_DOUBLE_COMPLEX c:CHAR w:WCHAR u:WCHAR S:CHAR s:CHAR 1s:CHAR U:WCHAR "
    "1w:WCHAR p:AINT n:AINT P:UNSIGNED_LONG N:UNSIGNED_LONG Zf:C_FLOAT_COMPLEX Zd:C_DOUBLE_COMPLEX "
    "Zg:C_LONG_DOUBLE_COMPLEX"
)
_KINDS = {"?": "b", "bhilq": "i", "BHILQ": "u", "efdg": "f", "FDG": "c", "c": "S", "w": "U"}


def typestr_of(typemap: core.Typemap) -> str:
    """Give a basic type's NumPy kind and size, such as "i4"."""
    kind = next(kind for codes, kind in _KINDS.items() if typemap.code in codes)
    return f"{kind}{1 if kind == 'U' else typemap.size}"


def _by_code() -> dict[str, DatatypeObject]:
    codes = {code: NAMED[name] for code, name in (entry.split(":") for entry in _CHARACTERS.split())}
    # Add NumPy's type strings. The fixed-width integers come first, so that "i4" is INT32_T and not INT.
    sized = [NAMED[f"{sign}INT{bits}_T"] for sign in ("", "U") for bits in (8, 16, 32, 64)]
    for datatype in [*sized, *codes.values()]:
        codes.setdefault(typestr_of(datatype.typemap), datatype)
    return codes


BY_CODE = _by_code()
_HOST_ORDERS, _FOREIGN_ORDERS = ("@=<", ">!") if sys.byteorder == "little" else ("@=>!", "<")


def datatype_of_array(code: str) -> DatatypeObject:
    """Infer a datatype from the format of an array's items."""
    found = BY_CODE.get(code.lstrip(_HOST_ORDERS))
    if found is not None:
        return found
    if code[0] in _FOREIGN_ORDERS:
        raise BufferError(f"the byte order of items of format {code!r} is not this machine's")
    raise KeyError(f"no predefined datatype has the format {code!r}; pass [array, datatype]")


def datatype_named(argument: object) -> DatatypeObject | None:
    """Resolve a datatype handle or a type code. None stands for DATATYPE_NULL."""
    if isinstance(argument, str):
        return BY_CODE[argument]
    if isinstance(argument, Handle) and argument._error_class is ErrorClass.TYPE:
        return argument._target
    raise TypeError(f"expected MPI.Datatype or a type code, got {type(argument).__name__}")
