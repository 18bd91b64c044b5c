"""Runs a Python program in a forked rank, as a fresh interpreter would.

The daemon is the warm parent. Whatever it cannot imitate exactly, such as an interpreter option or another
PYTHONPATH, `parse` turns down, and the command is then executed like any other. `source` does the same for
what it finds in the program's text.
"""

import atexit
import builtins
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stderr, suppress
from importlib.machinery import SourceFileLoader
from itertools import islice
from types import CodeType, ModuleType, TracebackType
from typing import NamedTuple, NoReturn, TextIO

from mpibed_runtime.pmix.client import flush_streams

from .prefix import PYTHONS, installed

# Variables that act once, when a process starts.
_READ_AT_START = ("PYTHON", "LD_", "DYLD_", "LC_", "LANG", "TZ", "MALLOC_", "MPIBED_DEFECTS")
_SHEBANGS = [f"#!/usr/bin/env {name}\n".encode() for name in PYTHONS]


class PythonProgram(NamedTuple):
    """`mode` is "-c", "-m", or empty for a script; `target` is the code, the module or the path."""

    mode: str
    target: str
    arguments: list[str]
    unbuffered: bool
    code: CodeType | None = None  # if the parent has compiled it


def parse(
    executable: str, arguments: list[str], environ: Mapping[str, str], find: Callable[[str], str | None]
) -> PythonProgram | None:
    """Describe a command that this process can run by forking. `find` looks a command up on the PATH."""
    with suppress(OSError), open(executable, "rb") as file:
        if (first_line := file.readline(64)) in _SHEBANGS:
            arguments = [executable, *arguments]
            executable = find(first_line.split()[1].decode()) or ""
    if not _is_this_python(executable) or _start_settings(environ) != _start_settings(os.environ):
        return None
    unbuffered = bool(environ.get("PYTHONUNBUFFERED"))
    if arguments[:1] == ["-u"]:
        unbuffered, arguments = True, arguments[1:]
    match arguments:
        case ["-c" | "-m" as mode, target, *rest]:
            return PythonProgram(mode, target, rest, unbuffered)
        case [path, *rest] if path.endswith(".py") and not path.startswith("-") and os.path.isfile(path):
            return PythonProgram("", path, rest, unbuffered)
    return None


def _is_this_python(executable: str) -> bool:
    return executable == sys.executable or os.path.realpath(executable) in map(installed, PYTHONS)


def _start_settings(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name.startswith(_READ_AT_START)}


def precompiled(program: PythonProgram) -> PythonProgram:
    """Compile a program once for all ranks. If that draws any complaint, each rank must meet it itself."""
    if program.mode == "-m":
        return program
    with warnings.catch_warnings(action="error"), suppress(Exception):
        return program._replace(code=_compile(program))
    return program


def _compile(program: PythonProgram) -> CodeType:
    if program.mode == "-c":
        return compile(program.target, "<string>", "exec", dont_inherit=True)
    with open(program.target, "rb") as file:
        return compile(file.read(), os.path.join(os.getcwd(), program.target), "exec", dont_inherit=True)


def run(program: PythonProgram, on_exit: Callable[[int], None]) -> NoReturn:
    """Be the program, from a new `__main__` to the exit. `on_exit` learns the status before `atexit` runs."""
    inherited = len(sys.modules)
    sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode)
    _open_streams(program.unbuffered)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    status = _status_of(program)
    try:
        on_exit(status)
        _shut_down(inherited)
        if status == -signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
    finally:
        os._exit(status & 0xFF)


def exception_hook() -> Callable[[type[BaseException], BaseException, TracebackType | None], object]:
    """Give the hook in force. The default one is made to write once, so that ranks' tracebacks do not mix."""
    return _show_traceback if sys.excepthook is sys.__excepthook__ else sys.excepthook


def _show_traceback(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    with redirect_stderr(io.StringIO()) as text:
        sys.__excepthook__(kind, error, traceback)
    print(text.getvalue(), end="", file=sys.stderr, flush=True)


def _open_streams(unbuffered: bool) -> None:
    """Open the standard streams anew. Output is line buffered, as on the terminal that Open MPI gives it."""

    def reopen(fd: int, name: str, like: TextIO) -> TextIO:
        raw = io.FileIO(fd, "w" if fd else "r", closefd=False)
        raw.name = name
        buffer = io.BufferedReader(raw) if fd == 0 else raw if unbuffered else io.BufferedWriter(raw)
        stream = io.TextIOWrapper(buffer, like.encoding, like.errors, "\n", fd > 0, unbuffered)
        stream.mode = "w" if fd else "r"  # type: ignore[misc]
        return stream

    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        stream = reopen(fd, f"<{name}>", getattr(sys, name) or sys.stderr)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _status_of(program: PythonProgram) -> int:
    try:
        _execute(program)
    except SystemExit as stop:
        return _exit_status(stop)
    except BaseException as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        uncaught = error.with_traceback(traceback)
    else:
        return 0
    sys.last_type, sys.last_value, sys.last_traceback = type(uncaught), uncaught, traceback
    try:
        exception_hook()(type(uncaught), uncaught, traceback)
    except SystemExit as stop:
        return _exit_status(stop)
    except BaseException as error:
        error.__context__ = uncaught
        sys.__excepthook__(type(error), error, error.__traceback__)
    return -signal.SIGINT if isinstance(uncaught, KeyboardInterrupt) else 1


def _exit_status(stop: SystemExit) -> int:
    if stop.code is None or isinstance(stop.code, int):
        return (stop.code or 0) & 0xFF
    print(stop.code, file=sys.stderr)
    return 1


def _execute(program: PythonProgram) -> None:
    mode, target, arguments = program[:3]
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __loader__=builtins.__spec__.loader)
    if sys.version_info < (3, 14):
        vars(main).update(__annotations__={})
    sys.argv = [mode or target, *arguments]
    sys.orig_argv = [sys.executable, *filter(None, [mode]), target, *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = {"-c": "", "-m": os.getcwd()}.get(mode, os.path.dirname(os.path.realpath(target)))
    if mode == "-m":
        import runpy

        runpy._run_module_as_main(target)  # type: ignore[attr-defined]
        return
    if not mode:
        path = os.path.join(os.getcwd(), target)
        vars(main).update(__file__=path, __loader__=SourceFileLoader("__main__", path))
        if sys.version_info < (3, 15):
            vars(main).update(__cached__=None)
    exec(program.code or _compile(program), vars(main))


def _shut_down(inherited: int) -> None:
    """Do what a program can see of an interpreter's exit. Tearing down inherited modules is slow."""
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    flush_streams()
    # The collector does not see the parent's objects, which are frozen, so this is quick.
    for each in gc.get_objects():
        if issubclass(type(each), io.TextIOWrapper | io.BufferedWriter | io.BufferedRandom):
            with suppress(OSError, ValueError):
                each.flush()
    each = sys.last_value = sys.last_traceback = None
    for name in ["__main__", *islice(reversed(sys.modules), max(0, len(sys.modules) - inherited))]:
        if name == "__main__" or not _is_library(sys.modules[name]):
            sys.modules.pop(name, None)
    gc.collect()
    flush_streams()


def _is_library(module: ModuleType) -> bool:
    path = getattr(module, "__dict__", {}).get("__file__") or ""
    return path.startswith((sys.prefix, sys.base_prefix))
