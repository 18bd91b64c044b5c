"""Calls from the runtime back into the program's own functions."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Any

from mpibed_runtime.api.handle import Handle
from mpibed_runtime.compiled.handles import handles_of
from mpibed_runtime.core.errors import ErrorClass, MpiError

Cell = ctypes.c_int | ctypes.c_ssize_t


@cache
def _prototype(arguments: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_ssize_t] * arguments)


class Callback:
    """A function of the program. It is false if the program gave a null pointer."""

    def __init__(self, fortran: bool, address: int) -> None:
        self.fortran, self._address = fortran, address

    def __bool__(self) -> bool:
        return bool(self._address)

    def require(self) -> None:
        if not self:
            raise MpiError(ErrorClass.ARG, "the function is a null pointer")

    def cell(self, handle: Handle[Any]) -> Cell:
        """Make a variable that holds a handle, in the function's language."""
        value = handles_of(handle._kind.__name__, self.fortran).lend(handle)
        return ctypes.c_int(value) if self.fortran else ctypes.c_ssize_t(value)

    def call(self, *words: int) -> int:
        return int(_prototype(len(words))(self._address)(*words))

    def call_checked(self, inputs: Sequence[Cell], outputs: Sequence[Any] = ()) -> None:
        """Call a function that reports an error code, and raise that. C takes the inputs by value."""
        pointers = list(map(ctypes.addressof, outputs))
        if self.fortran:
            ierror = ctypes.c_int()
            self.call(*map(ctypes.addressof, inputs), *pointers, ctypes.addressof(ierror))
            code = ierror.value
        else:
            code = self.call(*(each.value for each in inputs), *pointers)
        if code:
            known = next((each for each in ErrorClass if each == code), ErrorClass.OTHER)
            raise MpiError(known, f"a callback of the program returned {code}")
