"""The values by which compiled code knows MPI's objects.

An object has one value, however often it is handed out, so that programs can compare handles. The value
stays valid until the program has freed it as often as it got it.
"""

from __future__ import annotations

from functools import cache
from itertools import count
from typing import Any

from mpibed_runtime.api import namespace
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.typecodes import NAMED
from mpibed_runtime.compiled.library import library
from mpibed_runtime.compiled.predefined import FIRST_DYNAMIC, HANDLE_KINDS, HandleKind
from mpibed_runtime.core.errors import ErrorClass, MpiError

_new_values = count(FIRST_DYNAMIC, 2)
_handles: dict[int, Handle[Any]] = {}
_values: dict[Opaque, int] = {}
_references: dict[int, int] = {}


def api_name(name: str) -> Any:
    """Look up a class or a constant of the API."""
    return namespace.NAMES[name]


def _constant(name: str) -> Handle[Any]:
    return Datatype._wrap(NAMED[name]) if name in NAMED else api_name(name)


class Handles:
    """The handles of one kind, in C or in Fortran."""

    def __init__(self, kind: HandleKind, fortran: bool) -> None:
        values = range(len(kind.predefined)) if fortran else library.predefined(kind)
        self._class, self._null = api_name(kind.name), _constant(kind.null)
        self._constants = dict(zip(values, map(_constant, kind.predefined), strict=True))
        self._constant_values = {handle._target: value for value, handle in self._constants.items()}

    def decode(self, value: int) -> Any:
        """Give a value's handle. Never free it: free a copy. An invalid value gives the null handle."""
        handle = self._constants.get(value)
        if handle is not None:
            return handle
        handle = _handles.get(value)
        if isinstance(handle, self._class):
            return handle
        if self._null._error_class is ErrorClass.REQUEST:  # waiting for a null request would succeed
            raise MpiError(ErrorClass.REQUEST, "the handle is not valid")
        return self._null

    def encode(self, handle: Handle[Any]) -> int:
        """Hand an object out. The program now has one more reference to free."""
        value = self.lend(handle)
        if value in _references:
            _references[value] += 1
        return value

    def lend(self, handle: Handle[Any]) -> int:
        """Give an object's value for a callback, which does not free it."""
        target = handle._target
        if target is None or target.constant is not None:
            return self._constant_values[target]
        value = _values.get(target)
        if value is None:
            value = _values[target] = next(_new_values)
            _handles[value], _references[value] = handle._wrap(target), 0
        return value


@cache
def handles_of(kind: str, fortran: bool) -> Handles:
    return Handles(HANDLE_KINDS[kind], fortran)


def release(handle: Handle[Any]) -> None:
    """Take back one of the program's references."""
    target = handle._target
    if target is not None and (value := _values.get(target)):
        _references[value] -= 1
        if _references[value] <= 0:
            del _references[value], _handles[value], _values[target]
