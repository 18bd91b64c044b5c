"""Attributes of communicators, datatypes and windows, and how C and Fortran see each other's."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

from mpibed_runtime.api.attributes import HasAttributes
from mpibed_runtime.api.comm import Comm
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.win import WIN_BASE, WIN_SIZE, Win
from mpibed_runtime.compiled.callbacks import Callback, Cell
from mpibed_runtime.compiled.kinds import InOut, Out
from mpibed_runtime.compiled.table import F08, F77, C, define
from mpibed_runtime.core.request import PROC_NULL

HOST = 1  # a predefined key that mpi4py has dropped


class _Attribute:
    """C stores a pointer. Fortran stores an integer, which C then sees through a pointer."""

    def __init__(self, cell: Cell, from_fortran: bool) -> None:
        self._cell, self._from_fortran = cell, from_fortran

    def seen_from(self, fortran: bool, small: bool) -> Cell:
        if not fortran and self._from_fortran:
            return ctypes.c_ssize_t(ctypes.addressof(self._cell))
        return _cell(self._cell.value, fortran and small)


def _cell(value: int, small: bool) -> Cell:
    return ctypes.c_int(value) if small else ctypes.c_ssize_t(value)


@cache  # C gets a pointer to the value, which has to stay valid
def _predefined(keyval: int, value: int) -> _Attribute:
    return _Attribute(_cell(value, keyval not in (WIN_BASE, WIN_SIZE)), from_fortran=keyval != WIN_BASE)


def _create_keyval(
    kind: type[HasAttributes[Any]], copy_fn: Callback, delete_fn: Callback, extra_state: int, small: bool
) -> int:
    copy_fn.require()
    delete_fn.require()
    fortran = copy_fn.fortran
    extra = _cell(extra_state, fortran and small)

    def copy(handle: Any, keyval: int, attribute: _Attribute) -> Any:
        copied, flag = _cell(0, fortran and small), ctypes.c_int()
        inputs = [copy_fn.cell(handle), ctypes.c_int(keyval), extra, attribute.seen_from(fortran, small)]
        copy_fn.call_checked(inputs, [copied, flag])
        return _Attribute(copied, fortran) if flag.value else NotImplemented

    def delete(handle: Any, keyval: int, attribute: _Attribute) -> None:
        value = attribute.seen_from(fortran, small)
        delete_fn.call_checked([delete_fn.cell(handle), ctypes.c_int(keyval), value, extra])

    return kind._new_keyval(copy, delete, stays_on_error=True)


def _define(kind: type[HasAttributes[Any]], subject: str, names: dict[str, str], small: bool) -> None:
    """Define five functions under `names`, which also has those of the key and of the callbacks' types."""
    value = "SmallValue" if small else "Value"
    languages = (C, F77) if small else (C, F77, F08)

    def create(copy_fn: Callback, delete_fn: Callback, keyval: Out[int], extra_state: int) -> None:
        keyval.set(_create_keyval(kind, copy_fn, delete_fn, extra_state, small))

    def free(keyval: InOut[int]) -> None:
        keyval.set(kind.Free_keyval(keyval.get()))

    def get(handle: HasAttributes[Any], keyval: int, attribute_val: Out[int], flag: Out[bool]) -> None:
        found = PROC_NULL if kind is Comm and keyval == HOST else handle.Get_attr(keyval)
        flag.set(found is not None)
        if found is not None:
            attribute = _predefined(keyval, found) if isinstance(found, int) else found
            attribute_val.set(attribute.seen_from(flag.fortran, small).value)

    def setter(fortran: bool) -> Any:
        return lambda handle, keyval, attribute_val: handle.Set_attr(
            keyval, _Attribute(_cell(attribute_val, fortran and small), fortran)
        )

    key = names["key"]
    callbacks = [(names[f"{each}_fn"], names[f"{each}_type"]) for each in ("copy", "delete")]
    on = [(subject, kind.__name__), (key, "int")]
    define(names["create"], [*callbacks, (key, "Out[int]"), ("extra_state", value)], create, languages)
    define(names["free"], [(key, "InOut[int]")], free, languages)
    define(names["get"], [*on, ("attribute_val", f"Out[{value}]"), ("flag", "Out[bool]")], get, languages)
    define(names["set"], [*on, ("attribute_val", value)], setter(fortran=False), languages[:1])
    define(names["set"], [*on, ("attribute_val", value)], setter(fortran=True), languages[1:])
    define(names["delete"], on, kind.Delete_attr, languages)


def _names(prefix: str) -> dict[str, str]:
    return {
        "key": f"{prefix.lower()}_keyval",
        **{each: f"{prefix}_{each}_keyval" for each in ("create", "free")},
        **{each: f"{prefix}_{each}_attr" for each in ("get", "set", "delete")},
        **{f"{each}_fn": f"{prefix.lower()}_{each}_attr_fn" for each in ("copy", "delete")},
        **{f"{each}_type": f"{prefix}_{each}_attr_function" for each in ("copy", "delete")},
    }


_MPI_1_NAMES = {
    "key": "keyval",
    "create": "Keyval_create",
    "free": "Keyval_free",
    "get": "Attr_get",
    "set": "Attr_put",
    "delete": "Attr_delete",
    "copy_fn": "copy_fn",
    "delete_fn": "delete_fn",
    "copy_type": "Copy_function",
    "delete_type": "Delete_function",
}

_define(Comm, "comm", _names("Comm"), small=False)
_define(Datatype, "datatype", _names("Type"), small=False)
_define(Win, "win", _names("Win"), small=False)
_define(Comm, "comm", _MPI_1_NAMES, small=True)
