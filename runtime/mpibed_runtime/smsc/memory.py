"""The system calls behind every single-copy mechanism: Linux's process_vm_readv and process_vm_writev."""

import ctypes
import errno
import os
import sys

from mpibed_runtime.core.address import address_of

AVAILABLE = sys.platform == "linux"

_PR_SET_PTRACER = 0x59616D61
_PR_SET_PTRACER_ANY = ctypes.c_ulong(-1)
_ONE = ctypes.c_ulong(1)
_NO_FLAGS = ctypes.c_ulong(0)

_Vector = ctypes.c_size_t * 2  # struct iovec

if AVAILABLE:
    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.process_vm_readv.restype = _libc.process_vm_writev.restype = ctypes.c_ssize_t


def allow_peers() -> None:
    """Let the user's other processes in where Yama admits only ancestors. Without Yama this does nothing."""
    _libc.prctl(_PR_SET_PTRACER, _PR_SET_PTRACER_ANY, _NO_FLAGS, _NO_FLAGS, _NO_FLAGS)


def copy(pid: int, remote: int, data: bytes | memoryview, write: bool) -> None:
    """Fill `data` from an address in another process, or write it there. Raises OSError if that is denied."""
    call = _libc.process_vm_writev if write else _libc.process_vm_readv
    local, left = address_of(data), len(data)
    while left:
        moved = call(pid, _Vector(local, left), _ONE, _Vector(remote, left), _ONE, _NO_FLAGS)
        if moved <= 0:
            code = ctypes.get_errno() or errno.EFAULT
            raise OSError(code, os.strerror(code))
        local, remote, left = local + moved, remote + moved, left - moved
