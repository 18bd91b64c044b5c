"""sharedfp/lockedfile prints the name of its test file into 256 bytes, however long the data file's name is.

Packaged builds have _FORTIFY_SOURCE, which turns sprintf into the checked call that is made here. So it is
the C library that notices the overflow, and aborts. Fixed by commit a0593adfd5.
"""

import ctypes
import os
from ctypes import c_char_p, c_int, c_size_t

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.io.ompio.sharedfp import lock_test_path

_BUFFER_BYTES = 256
_FORTIFY_FLAG = 1


def print_into_fixed_buffer(name: str, rank: int) -> str:
    sprintf = ctypes.CDLL(None)["__sprintf_chk"]
    sprintf.argtypes = c_char_p, c_int, c_size_t, c_char_p
    path = ctypes.create_string_buffer(_BUFFER_BYTES)
    sprintf(path, _FORTIFY_FLAG, _BUFFER_BYTES, b"%s.locktest.%d", os.fsencode(name), rank)
    return os.fsdecode(path.value)


DEFECT = Defect(
    summary="the name of a file to open is copied into a buffer of 256 bytes",
    replaces=lock_test_path,
    by=print_into_fixed_buffer,
    affected=(">=4.0.0,<5.0.10rc1",),
    issue="https://github.com/open-mpi/ompi/issues/13565",
)
