"""The Linux calls that Python 3.11 lacks. Each raises an OSError that says what could not be done."""

from __future__ import annotations

import ctypes
import os

MOUNT, UTS, IPC, USER, PID, NET = 0x20000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
READ_ONLY, NO_SUID_DEV, NO_EXEC, BIND, RECURSIVE, PRIVATE = 1, 6, 8, 0x1000, 0x4000, 0x40000

_STRICT_ACCESS_TIME = 1 << 24
_MFD_CLOEXEC = 1

_libc = ctypes.CDLL(None, use_errno=True)


def call(what: str, function: str, *arguments: object) -> None:
    if getattr(_libc, function)(*arguments):
        raise OSError(f"cannot {what}: {os.strerror(ctypes.get_errno())}")


def unshare(kinds: str, flags: int) -> None:
    call(f"create {kinds} namespaces", "unshare", flags)


def namespace(kind: str) -> int:
    """Return a descriptor that keeps this process's present namespace alive, and leads back to it."""
    return os.open(f"/proc/self/ns/{kind}", os.O_RDONLY)


def enter(descriptor: int, flag: int) -> None:
    call("enter a namespace", "setns", descriptor, flag)


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    arguments = source.encode(), target.encode(), kind.encode(), ctypes.c_ulong(flags), options.encode()
    call(f"mount {target}", "mount", *arguments)


def access_time_flags(path: str) -> int:
    """Return the flags that keep a mount's rule for access times, which a user namespace may not change."""
    flags = os.statvfs(path).f_flag
    kept = flags & (os.ST_NOATIME | os.ST_NODIRATIME)  # `mount` numbers these two as `statvfs` does
    return kept if flags & (os.ST_NOATIME | os.ST_RELATIME) else kept | _STRICT_ACCESS_TIME


def memory_file() -> int:
    """Stand in for `os.memfd_create`. A Python built for an old C library, as conda-forge's is, lacks it."""
    fd: int = _libc.memfd_create(b"mpibed", _MFD_CLOEXEC)
    if fd < 0:
        raise OSError(f"cannot create a file in memory: {os.strerror(ctypes.get_errno())}")
    return fd
