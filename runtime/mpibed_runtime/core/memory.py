"""Raw memory: the address of a buffer, and segments that the ranks of a communicator share.

Python gives an address only through its C API, which this module calls with ctypes.
"""

import ctypes
import mmap
import os
from typing import Any

from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError


def python_api(name: str, result: Any, *arguments: Any) -> Any:
    """Bind a function of Python's C API, leaving the shared `ctypes.pythonapi` prototypes alone."""
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


get_buffer = python_api("PyObject_GetBuffer", ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_release_buffer = python_api("PyBuffer_Release", None, ctypes.c_void_p)
_PyBuffer = ctypes.c_size_t * 11  # room for a Py_buffer, whose first field is the address
_ANY_LAYOUT = 0x118  # PyBUF_INDIRECT


def address_of(data: bytes | memoryview) -> int:
    # `from_buffer` is quicker than the C API, but needs memory that is writable, contiguous and not empty.
    if isinstance(data, memoryview) and data.nbytes and data.c_contiguous and not data.readonly:
        return ctypes.addressof(ctypes.c_char.from_buffer(data))
    exported = _PyBuffer()
    get_buffer(data, exported, _ANY_LAYOUT)
    address: int = exported[0]
    _release_buffer(exported)
    return address


def round_up(size: int, unit: int) -> int:
    return (size + unit - 1) // unit * unit


class SharedSegment:
    """Shared memory for the ranks of one communicator, as a file in the job's directory on their node.

    Every rank makes one, in any order. Once all have, one of them may `unlink` the file.
    """

    def __init__(self, comm: Communicator, component: str, size: int) -> None:
        pmix = comm.process.pmix
        of_one_job = all(member in pmix.world for member in comm.group.members)
        self.path = os.path.join(pmix.shm_dir if of_one_job else pmix.session, f"{component}.{comm.context}")
        try:
            with open(self.path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.truncate(size)
                # Reserve the pages now. Otherwise a full file system shows later, as SIGBUS on a store.
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, size)
                self.memory = memoryview(mmap.mmap(file.fileno(), size))
        except OSError as error:
            cause = f"{component} got no {size} bytes of shared memory on {comm.process.node.name}"
            comm.process.trace.fault(f"{cause}: {error.strerror}")
            raise MpiError(ErrorClass.NO_MEM, f"{cause}: {error.strerror}") from None

    def unlink(self) -> None:
        os.unlink(self.path)
