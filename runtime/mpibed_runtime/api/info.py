"""`MPI.Info`. It has MPI's methods and a dictionary's. For the latter, a null handle is an empty one."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.state import state
from mpibed_runtime.core import info as core
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.process import THREAD_LEVELS

MAX_INFO_KEY, MAX_INFO_VAL = 36, 256


class InfoObject(Opaque):
    def __init__(self, info: core.Info) -> None:
        self.core = info


class _EnvironmentObject(InfoObject):
    def __init__(self) -> None:
        """Set nothing yet. This may run in a daemon, and only the rank that it forks knows the entries."""

    @cached_property
    def core(self) -> core.Info:  # type: ignore[override]
        return _describe_launch(sys.orig_argv)


def _describe_launch(argv: Sequence[str]) -> core.Info:
    process = state.process
    entries = {
        "command": os.path.basename(argv[0]) if argv else "",
        "argv": " ".join(argv[1:]),
        "maxprocs": str(process.pmix.size),
        "soft": str(process.pmix.size),
        "host": process.pmix.host,
        "arch": os.uname().machine,
        "wdir": os.getcwd(),
        "thread_level": f"MPI_THREAD_{THREAD_LEVELS[process.thread_level].upper()}",
    }
    return core.Info((key, value[: MAX_INFO_VAL - 1]) for key, value in entries.items() if value)


def _text(text: str | bytes, limit: int, error_class: ErrorClass) -> str:
    text = os.fsdecode(text)
    if not 0 < len(text.encode()) < limit:
        raise MpiError(error_class, f"{text!r} must have 1 to {limit - 1} bytes")
    return text


def _key(key: str) -> str:
    return _text(key, MAX_INFO_KEY, ErrorClass.INFO_KEY)


class Info(Handle[InfoObject]):
    _error_class = ErrorClass.INFO

    @classmethod
    def _of(cls, info: core.Info) -> Self:
        return cls._wrap(InfoObject(info))

    @classmethod
    def Create(cls, items: Any = None) -> Self:
        self = cls._of(core.Info())
        self.update(() if items is None else items)
        return self

    @classmethod
    def Create_env(cls, args: Sequence[str] | None = None) -> Self:
        if isinstance(args, str):
            args = [args]
        return cls._of(_describe_launch(args or sys.orig_argv))

    def Dup(self) -> Self:
        return self._of(self._object.core.dup())

    def Get(self, key: str) -> str | None:
        return self._object.core.get(_key(key))

    def Set(self, key: str, value: str) -> None:
        self._object.core.set(_key(key), _text(value, MAX_INFO_VAL, ErrorClass.INFO_VALUE))

    def Delete(self, key: str) -> None:
        if not self._object.core.delete(_key(key)):
            raise MpiError(ErrorClass.INFO_NOKEY, f"there is no key {key!r}")

    def Get_nkeys(self) -> int:
        return len(self._object.core.keys())

    def Get_nthkey(self, n: int) -> str:
        keys = self._object.core.keys()
        if not 0 <= n < len(keys):
            raise MpiError(ErrorClass.INFO_KEY, f"there is no key number {n} among {len(keys)}")
        return keys[n]

    def _reduce_object(self) -> tuple[Any, ...]:
        return type(self).Create, (self.items(),)

    def __len__(self) -> int:
        return len(self.keys())

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def __getitem__(self, key: str) -> str:
        if (value := self.get(key)) is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: str) -> None:
        self.update({key: value})

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def get(self, key: str, default: str | None = None) -> str | None:
        return (self.Get(key) if self else None) or default

    def keys(self) -> list[str]:
        return self._object.core.keys() if self else []

    def values(self) -> list[str]:
        return [self[key] for key in self]

    def items(self) -> list[tuple[str, str]]:
        return [(key, self[key]) for key in self]

    def update(self, items: Any = (), **kwds: str) -> None:
        if not self:
            raise KeyError("a null Info cannot hold keys")
        for key, value in dict(items, **kwds).items():
            self.Set(key, value)

    def pop(self, key: str, *default: str) -> str:
        if default and key not in self:
            return default[0]
        value = self[key]
        self.Delete(key)
        return value

    def popitem(self) -> tuple[str, str]:
        if not len(self):
            raise KeyError("the Info is empty")
        key = self.keys()[-1]
        return key, self.pop(key)

    def copy(self) -> Self:
        return self.Dup() if self else self._wrap(None)

    def clear(self) -> None:
        for key in self:
            self.Delete(key)


def core_info(info: Info | None) -> core.Info:
    """Read an argument in which INFO_NULL and None mean no hints."""
    return core.Info() if info is None or not Info._checked(info) else info._object.core


INFO_NULL = Info._predefine("INFO_NULL")
INFO_ENV = Info._predefine("INFO_ENV", _EnvironmentObject())
