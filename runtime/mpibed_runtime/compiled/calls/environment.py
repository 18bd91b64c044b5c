"""Starting and ending MPI, questions about the library, and memory."""

from __future__ import annotations

import ctypes
import os
import sys
from itertools import takewhile

from mpibed_runtime.api import environment
from mpibed_runtime.api.comm import Comm
from mpibed_runtime.api.info import Info
from mpibed_runtime.compiled.kinds import Address, Aint, Buffer, ConstBuffer, OnlyInC, Out
from mpibed_runtime.compiled.library import LIBC
from mpibed_runtime.compiled.strings import OutText
from mpibed_runtime.compiled.table import call
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.process import THREAD_MULTIPLE
from mpibed_runtime.core.progress import PROGRESS

_malloc = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)(("malloc", LIBC))
_free = ctypes.CFUNCTYPE(None, ctypes.c_size_t)(("free", LIBC))


def read_environment() -> None:
    """Bring `os.environ` up to date, since a program may set MCA variables before it starts MPI."""
    strings = ctypes.POINTER(ctypes.c_char_p).in_dll(LIBC, "environ")
    entries = takewhile(bool, map(strings.__getitem__, range(sys.maxsize))) if strings else ()
    now = {name: value for name, _, value in (entry.partition(b"=") for entry in entries) if name}
    for name in os.environb.keys() - now.keys():
        del os.environb[name]
    os.environb.update(now.items() - os.environb.items())


@call
def Init(argc: OnlyInC, argv: OnlyInC) -> None:
    read_environment()
    environment.Init()
    PROGRESS.foreign_threads |= environment.Query_thread() == THREAD_MULTIPLE


@call
def Init_thread(argc: OnlyInC, argv: OnlyInC, required: int, provided: Out[int]) -> None:
    read_environment()
    level = environment.Init_thread(required)
    PROGRESS.foreign_threads |= level == THREAD_MULTIPLE
    provided.set(level)


@call
def Finalize() -> None:
    environment.Finalize()


@call
def Abort(comm: Comm, errorcode: int) -> None:
    comm.Abort(errorcode)


@call
def Initialized(flag: Out[bool]) -> None:
    flag.set(environment.Is_initialized())


@call
def Finalized(flag: Out[bool]) -> None:
    flag.set(environment.Is_finalized())


@call
def Query_thread(provided: Out[int]) -> None:
    provided.set(environment.Query_thread())


@call
def Is_thread_main(flag: Out[bool]) -> None:
    flag.set(environment.Is_thread_main())


@call
def Get_version(version: Out[int], subversion: Out[int]) -> None:
    version.set(environment.VERSION)
    subversion.set(environment.SUBVERSION)


@call
def Get_library_version(version: OutText, resultlen: Out[int]) -> None:
    resultlen.set(version.set(environment.Get_library_version()))


@call
def Get_processor_name(name: OutText, resultlen: Out[int]) -> None:
    resultlen.set(name.set(environment.Get_processor_name()))


@call
def Alloc_mem(size: Aint, info: Info, baseptr: Out[Address]) -> None:
    if size < 0:
        raise MpiError(ErrorClass.ARG, f"size {size} is negative")
    if not (address := _malloc(size or 1)):
        raise MpiError(ErrorClass.NO_MEM, f"there are no {size} bytes")
    baseptr.set(address)


@call
def Free_mem(base: Buffer) -> None:
    _free(base)


@call
def Get_address(location: ConstBuffer, address: Out[Aint]) -> None:
    address.set(location)
