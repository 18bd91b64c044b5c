"""The Linux calls that Python 3.11 lacks. Each raises an OSError that says what could not be done."""

from __future__ import annotations

import ctypes
import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

MOUNT, UTS, IPC, USER, PID, NET = 0x20000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
READ_ONLY, NO_SUID_DEV, NO_EXEC, BIND, RECURSIVE, PRIVATE = 1, 6, 8, 0x1000, 0x4000, 0x40000
FOLLOWER, SHARED = 0x80000, 0x100000
NO_LINKS = 0x200000  # as an attribute of a mount, which READ_ONLY also is

_STRICT_ACCESS_TIME = 1 << 24
_MFD_CLOEXEC = 1
_DETACH = 2
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442  # the same on every processor
_CURRENT_DIRECTORY, _EMPTY_PATH, _WHOLE_TREE, _CLONE, _FROM_DESCRIPTOR = -100, 0x1000, 0x8000, 1, 4
_CAPABILITY_VERSION, _CAP_NET_ADMIN, _CAP_SYS_ADMIN = 0x20080522, 12, 21
_PR_SET_DUMPABLE, _PR_CAPBSET_DROP, _PR_CAP_AMBIENT, _RAISE = 4, 24, 47, 2

_libc = ctypes.CDLL(None, use_errno=True)


class Lacking(OSError):
    """The kernel lacks something, so the run is a skip."""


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


def _system_call(what: str, number: int, *arguments: object) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    result: int = _libc.syscall(*words)
    if result < 0 and ctypes.get_errno() == errno.ENOSYS:
        raise Lacking("confined nodes need Linux 5.12 or later")
    if result < 0:
        raise OSError(f"cannot {what}: {os.strerror(ctypes.get_errno())}")
    return result


def set_mount_attributes(mount: str | int, *, add: int = 0, remove: int = 0) -> None:
    """Change one mount by its path, or a whole tree by its descriptor."""
    where = (
        (mount, b"", _EMPTY_PATH | _WHOLE_TREE)
        if isinstance(mount, int)
        else (_CURRENT_DIRECTORY, os.fsencode(mount), 0)
    )
    change = (ctypes.c_uint64 * 4)(add, remove)
    _system_call(f"change the mount {mount}", _MOUNT_SETATTR, *where, change, ctypes.sizeof(change))


def mount_read_only(source: str, target: str) -> None:
    """Bind a tree. It is read-only before it is attached, and so also wherever the mount spreads to."""
    what = f"mount {source}"
    tree = _system_call(what, _OPEN_TREE, _CURRENT_DIRECTORY, os.fsencode(source), _CLONE | _WHOLE_TREE)
    try:
        set_mount_attributes(tree, add=READ_ONLY)
        _system_call(what, _MOVE_MOUNT, tree, b"", _CURRENT_DIRECTORY, os.fsencode(target), _FROM_DESCRIPTOR)
    finally:
        os.close(tree)


def make_root_of_working_directory() -> None:
    call("change the root", "pivot_root", b".", b".")
    call("remove the old root", "umount2", b".", _DETACH)
    os.chdir("/")


def _prctl(what: str, *arguments: int) -> None:
    call(what, "prctl", *map(ctypes.c_ulong, (*arguments, 0, 0, 0, 0)[:5]))


def forbid_tracing() -> None:
    _prctl("forbid tracing", _PR_SET_DUMPABLE, 0)


@contextmanager
def _capabilities() -> Iterator[ctypes.Array[ctypes.c_uint32]]:
    """Yield the effective, permitted and inheritable sets, to be changed."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    call("read capabilities", "capget", header, sets)
    yield sets
    call("change capabilities", "capset", header, sets)


def give_up_sys_admin() -> None:
    _prctl("drop a capability", _PR_CAPBSET_DROP, _CAP_SYS_ADMIN)
    with _capabilities() as sets:
        for index in range(3):
            sets[index] &= ~(1 << _CAP_SYS_ADMIN)


@contextmanager
def lending_net_admin() -> Iterator[None]:
    """Let the programs that are started meanwhile change the network. Only root's may by themselves."""
    if os.geteuid() == 0:
        yield
        return
    with _capabilities() as sets:
        sets[2] |= 1 << _CAP_NET_ADMIN
    try:
        _prctl("pass on a capability", _PR_CAP_AMBIENT, _RAISE, _CAP_NET_ADMIN)
        yield
    finally:
        with _capabilities() as sets:
            sets[2] &= ~(1 << _CAP_NET_ADMIN)  # which takes it out of the ambient set too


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
