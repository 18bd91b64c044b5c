"""Finds the source line of an address in compiled code, for the report of a hang."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from mpibed_runtime.compiled.library import LIBC

_SECONDS = 5
_ELF_TYPE_OFFSET, _ET_EXEC = 16, 2


class _Loaded(ctypes.Structure):
    """Dl_info of dladdr(3)."""

    _fields_ = (
        ("path", ctypes.c_char_p),
        ("base", ctypes.c_size_t),
        ("symbol", ctypes.c_char_p),
        ("symbol_address", ctypes.c_size_t),
    )


class Place(NamedTuple):
    """A source file and a line. Without debugging information, a binary file with an offset, and line 0."""

    path: str
    line: int


@cache
def _locate(return_address: int) -> Place | None:
    loaded = _Loaded()
    if not LIBC.dladdr(ctypes.c_void_p(return_address), ctypes.byref(loaded)):
        return None
    path = os.fsdecode(loaded.path)
    if not os.path.isabs(path) and sys.platform == "linux":  # the executable goes by its argv[0]
        path = os.path.realpath("/proc/self/exe")
    is_fixed = ctypes.c_uint16.from_address(loaded.base + _ELF_TYPE_OFFSET).value == _ET_EXEC
    # The call is the instruction before the return address, which may belong to the next line.
    offset = return_address - 1 - (0 if is_fixed else loaded.base)
    try:
        command = ["addr2line", "-e", path, hex(offset)]
        answer = subprocess.run(command, capture_output=True, timeout=_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        answer = b""
    source, _, line = os.fsdecode(answer).partition(" (discriminator")[0].strip().rpartition(":")
    if line.isdecimal() and int(line):
        return Place(os.path.normpath(source), int(line))
    return Place(f"{path}+{offset:#x}", 0)


def place_of(return_addresses: Sequence[int]) -> Place | None:
    """Give the innermost place whose source file is at hand, or else the innermost."""
    places = filter(None, map(_locate, return_addresses))
    with_source = next((place for place in places if place.line and os.path.isfile(place.path)), None)
    return with_source or next(filter(None, map(_locate, return_addresses)), None)
