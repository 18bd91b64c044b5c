"""Makes a rank of a compiled program, whether the daemon loads it or it has started an interpreter itself."""

from __future__ import annotations

import ctypes
import io
import locale
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from mpibed_runtime.api.state import state
from mpibed_runtime.compiled import doorway
from mpibed_runtime.compiled.library import LIBC, library
from mpibed_runtime.core.process import Process
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.launch.loader import CompiledProgram, installed_library
from mpibed_runtime.launch.processes import DESCRIBE_SIGNAL
from mpibed_runtime.rank.process import build_process, note_end
from mpibed_runtime.rank.watcher import HangWatcher

_PR_SET_NAME = 15
_LONGEST_NAME = 249  # of a file in memory
_strdup = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(("strdup", LIBC))


def _describe(return_addresses: Sequence[int], count: int) -> None:
    assert isinstance(PROGRESS.watcher, HangWatcher)
    PROGRESS.watcher.describe(None, return_addresses[1:count])  # the first is in the signal's handler


_DESCRIBE = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_size_t), ctypes.c_int)(_describe)
_AT_EXIT = ctypes.CFUNCTYPE(None)(note_end)


def _join() -> Process:
    # C's exit does not flush Python's streams, to which a plug-in or a defect may print.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    process = build_process()
    doorway.set_pointer("describe", _DESCRIBE)
    if process.pmix.singleton:
        doorway.set_pointer("at_exit", _AT_EXIT)
    library.mpi.mpibed_joined(DESCRIBE_SIGNAL)
    return process


def attach_embedded(handle: int) -> None:
    """libmpi calls this in the interpreter that it has started. `handle` is its own, from dlopen."""
    with suppress(OSError), open("/proc/self/cmdline", "rb") as file:
        sys.orig_argv = os.fsdecode(file.read()).split("\0")[:-1]
    state.build_process = _join
    doorway.attach(ctypes.CDLL("libmpi", handle=handle))


def refuse_inside_python() -> NoReturn:
    state.build_process = build_process
    doorway.refuse("calls from a compiled library inside a Python program")


def refuse_without_libpython() -> NoReturn:
    state.build_process = build_process
    doorway.refuse("this compiled program on a Python with no shared libpython; install that library")


def run(program: CompiledProgram) -> NoReturn:
    """Load a program into this fork of the daemon, and call its `main` as the C library would."""
    _forget_python(program)
    # The harness finds the program of a stack by this name.
    image = os.memfd_create(program.path if len(os.fsencode(program.path)) <= _LONGEST_NAME else "program")
    with open(image, "wb", closefd=False) as file:
        file.write(program.image)
    state.build_process = _join
    try:
        doorway.attach(ctypes.CDLL(installed_library(), ctypes.RTLD_GLOBAL))
        library.program = ctypes.CDLL(f"/proc/self/fd/{image}")
    except OSError:  # the system's loader may do better, or else will say what is wrong
        os.execv(program.path, program.argv)
    # A debugger reads each library by its name in the loader's list, which follows the address in `link_map`.
    name = ctypes.c_void_p.from_address(library.program._handle + ctypes.sizeof(ctypes.c_void_p))
    name.value = _strdup(os.fsencode(program.path))
    argv = (ctypes.c_char_p * (len(program.argv) + 1))(*map(os.fsencode, program.argv))
    LIBC.exit(library.program.main(len(program.argv), argv, ctypes.c_void_p.in_dll(LIBC, "environ")))
    raise AssertionError("exit has returned")


def _forget_python(program: CompiledProgram) -> None:
    """Undo what Python has changed in the process, as far as a program can see it."""
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    locale.setlocale(locale.LC_CTYPE, "C")
    LIBC.prctl(_PR_SET_NAME, os.fsencode(os.path.basename(program.path)))
    sys.orig_argv = program.argv
    # The messages of `assert`, `err` and `error` begin with one of these.
    for variable, name in (("name", program.argv[0]), ("short_name", os.path.basename(program.argv[0]))):
        pointer = ctypes.c_void_p.in_dll(LIBC, f"program_invocation_{variable}")
        pointer.value = _strdup(os.fsencode(name))
