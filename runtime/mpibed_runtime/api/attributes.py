"""Attribute caching on communicators, windows and datatypes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, NamedTuple

from mpibed_runtime.api.exception import call_back
from mpibed_runtime.api.handle import Handle, Opaque, T
from mpibed_runtime.core.errors import ErrorClass, MpiError

KEYVAL_INVALID = -1
TAG_UB, IO, WTIME_IS_GLOBAL, APPNUM, LASTUSEDCODE, UNIVERSE_SIZE = 0, 2, 3, 4, 5, 6
_FIRST_FREE_KEYVAL = 16  # above these, and above the windows' predefined keys, which are 7 to 11

Callback = Callable[[Any, int, Any], Any]


class Keyval(NamedTuple):
    number: int
    kind: type
    on_copy: Callback | bool | None
    on_delete: Callback | None
    integers_only: bool = False
    #: Whether an attribute stays if `on_delete` fails. It does in C and Fortran, but mpi4py drops it.
    stays_on_error: bool = False


_keyvals: dict[int, Keyval] = {}
_numbers = count(_FIRST_FREE_KEYVAL)


class HasAttributes(Handle[T]):
    """`Free` calls `_delete_attributes` while the handle is still valid; `Dup` calls `_copy_attributes`."""

    @classmethod
    def Create_keyval(
        cls, copy_fn: Callback | bool | None = None, delete_fn: Callback | None = None, nopython: bool = False
    ) -> int:
        return cls._new_keyval(copy_fn, delete_fn, integers_only=nopython)

    @classmethod
    def _new_keyval(cls, on_copy: Callback | bool | None, on_delete: Callback | None, **traits: bool) -> int:
        number = next(_numbers)
        _keyvals[number] = Keyval(number, cls._kind, on_copy, on_delete, **traits)
        return number

    @classmethod
    def Free_keyval(cls, keyval: int) -> int:
        # Attributes that still use the key hold the `Keyval` object itself, so their callbacks keep working.
        del _keyvals[cls._keyval(keyval).number]
        return KEYVAL_INVALID

    def Get_attr(self, keyval: int) -> Any:
        attributes = self._object.attributes or {}
        if keyval < _FIRST_FREE_KEYVAL and keyval in (predefined := self._predefined_attributes()):
            return predefined[keyval]
        return attributes.get(self._key_in_use(keyval))

    def Set_attr(self, keyval: int, attrval: Any) -> None:
        target, key = self._object, self._keyval(keyval)
        value = operator.index(attrval) if key.integers_only else attrval
        self._delete_attribute(key)
        target.attributes = {**(target.attributes or {}), key: value}

    def Delete_attr(self, keyval: int) -> None:
        self._delete_attribute(self._key_in_use(keyval))

    def _predefined_attributes(self) -> Mapping[int, Any]:
        return {}

    @classmethod
    def _keyval(cls, number: int) -> Keyval:
        key = _keyvals.get(number)
        if key is None or key.kind is not cls._kind:
            raise MpiError(
                ErrorClass.KEYVAL, f"{number} did not come from {cls._kind.__name__}.Create_keyval"
            )
        return key

    def _key_in_use(self, number: int) -> Keyval:
        """A key that was freed stays valid for the attributes that have it."""
        own = (key for key in self._object.attributes or () if key.number == number)
        return (number not in _keyvals and next(own, None)) or self._keyval(number)

    def _delete_attribute(self, key: Keyval) -> None:
        attributes = self._object.attributes
        if attributes and key in attributes:
            value = attributes.pop(key)  # first, as the callback may delete attributes itself
            try:
                if key.on_delete:
                    call_back(key.on_delete, self, key.number, value)
            except MpiError:
                if key.stays_on_error:
                    attributes[key] = value
                raise

    def _delete_attributes(self) -> None:
        for key in reversed(list(self._object.attributes or ())):
            self._delete_attribute(key)

    def _copy_attributes(self, duplicate: Opaque) -> None:
        duplicate.attributes = {}
        for key, value in list((self._object.attributes or {}).items()):
            if callable(key.on_copy):
                value = call_back(key.on_copy, self, key.number, value)
            if key.on_copy and value is not NotImplemented:
                duplicate.attributes[key] = value
