"""Runs a Python program in a forked rank, as a fresh interpreter would.

The daemon has the runtime imported already, so forking it is much quicker than starting Python. But a fork
cannot imitate everything, such as an interpreter option or another PYTHONPATH. `parse` returns None for such
a command, which is then executed like any other. `source` looks for further reasons in the program's text.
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
from typing import BinaryIO, NamedTuple, NoReturn, TextIO

from mpibed_runtime.pmix.client import flush_streams

from .processes import PYTHONS, installed

# Prefixes of the variables that are read only when a process starts, so that a fork cannot change them.
_READ_AT_START = ("PYTHON", "LD_", "DYLD_", "LC_", "LANG", "TZ", "MALLOC_", "MPIBED_DEFECTS")
_BUFFERED_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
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
        first_line = file.readline(64)
        if first_line in _SHEBANGS:  # treat `./prog.py` as `python3 ./prog.py`
            arguments = [executable, *arguments]
            _, python = first_line.decode().split()
            executable = find(python) or ""
    if not _is_this_python(executable) or not starts_alike(environ):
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


def starts_alike(environ: Mapping[str, str]) -> bool:
    """Say whether a new process with this environment would start as this one did."""
    return _start_settings(environ) == _start_settings(os.environ)


def _start_settings(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name.startswith(_READ_AT_START)}


def precompiled(program: PythonProgram) -> PythonProgram:
    """Compile a program once for all ranks.

    After any error or warning it is left uncompiled, so that each rank prints the message, as Python would.
    """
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
    """Run the program in a new `__main__`, and exit. `on_exit` gets the status before `atexit` runs."""
    inherited = len(sys.modules)
    sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode)  # the daemon's entry point overrode this
    _open_streams(program.unbuffered)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # or all ranks would draw the same numbers; `random` reseeds itself at a fork
    status = _status_of(program)
    try:
        on_exit(status)
        _shut_down(inherited)
        if status == -signal.SIGINT:  # after an uncaught KeyboardInterrupt, Python dies of the signal
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
    finally:
        os._exit(status & 0xFF)


def exception_hook() -> Callable[[type[BaseException], BaseException, TracebackType | None], object]:
    """Return the function that shows an uncaught exception.

    Python's default writes a traceback in pieces, which would mix with those of other ranks. It is replaced
    with one that writes the whole text at once. A hook that the program has set is left alone.
    """
    return _show_traceback if sys.excepthook is sys.__excepthook__ else sys.excepthook


def _show_traceback(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    with redirect_stderr(io.StringIO()) as text:
        sys.__excepthook__(kind, error, traceback)
    print(text.getvalue(), end="", file=sys.stderr, flush=True)


def _open_streams(unbuffered: bool) -> None:
    """Open the standard streams anew. Output is line buffered, as on the terminal that Open MPI gives it."""
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        stream = _reopen(fd, f"<{name}>", getattr(sys, name) or sys.stderr, unbuffered)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _reopen(fd: int, name: str, like: TextIO, unbuffered: bool) -> TextIO:
    is_output = fd != 0
    mode = "w" if is_output else "r"
    raw = io.FileIO(fd, mode, closefd=False)
    raw.name = name
    buffer: BinaryIO
    if not is_output:
        buffer = io.BufferedReader(raw)
    elif unbuffered:
        buffer = raw
    else:
        buffer = io.BufferedWriter(raw)
    stream = io.TextIOWrapper(
        buffer, like.encoding, like.errors, newline="\n", line_buffering=is_output, write_through=unbuffered
    )
    stream.mode = mode  # type: ignore[misc]
    return stream


def _status_of(program: PythonProgram) -> int:
    """Run the program, show any uncaught exception as Python would, and return the exit status."""
    try:
        _execute(program)
    except SystemExit as stop:
        return _exit_status(stop)
    except BaseException as error:
        # Leave this module's frames out of the traceback.
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        uncaught = error.with_traceback(traceback)
    else:
        return 0
    # The hook is called outside the `except` block, where Python too has no exception in progress.
    sys.last_type, sys.last_value, sys.last_traceback = type(uncaught), uncaught, traceback
    try:
        exception_hook()(type(uncaught), uncaught, traceback)
    except SystemExit as stop:
        return _exit_status(stop)
    except BaseException as error:  # the program's own hook has failed
        error.__context__ = uncaught
        sys.__excepthook__(type(error), error, error.__traceback__)
    return -signal.SIGINT if isinstance(uncaught, KeyboardInterrupt) else 1


def _exit_status(stop: SystemExit) -> int:
    if stop.code is None or isinstance(stop.code, int):
        return (stop.code or 0) & 0xFF
    print(stop.code, file=sys.stderr)
    return 1


def _execute(program: PythonProgram) -> None:
    """Set up `__main__`, `sys.argv` and `sys.path` as Python does for the mode, and run the code."""
    mode, target, arguments = program.mode, program.target, program.arguments
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __loader__=builtins.__spec__.loader)
    if sys.version_info < (3, 14):
        vars(main).update(__annotations__={})
    sys.argv = [mode or target, *arguments]
    options = [mode] if mode else []
    sys.orig_argv = [sys.executable, *options, target, *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = _first_on_path(program)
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


def _first_on_path(program: PythonProgram) -> str:
    if program.mode == "-c":
        return ""
    if program.mode == "-m":
        return os.getcwd()
    return os.path.dirname(os.path.realpath(program.target))


def _shut_down(inherited: int) -> None:
    """Do the parts of an interpreter's exit that a program can see.

    The first `inherited` entries of `sys.modules` came from the daemon. They stay, as removing them is slow.
    """
    if threading := sys.modules.get("threading"):
        threading._shutdown()  # waits for the threads that are not daemons
    atexit._run_exitfuncs()
    flush_streams()
    _flush_open_files()
    # Drop the references to the program's objects, so that their `__del__` methods run.
    sys.last_value = sys.last_traceback = None
    imported_since = list(islice(reversed(sys.modules), max(0, len(sys.modules) - inherited)))
    for name in ["__main__", *imported_since]:
        if name == "__main__" or not _is_library(sys.modules[name]):
            sys.modules.pop(name, None)
    gc.collect()
    flush_streams()


def _flush_open_files() -> None:
    # This is quick, because the daemon's objects are frozen and the collector does not list them.
    for each in gc.get_objects():
        # Unlike `isinstance`, this runs no code of the object's, such as a proxy's `__class__`.
        if issubclass(type(each), _BUFFERED_FILES):
            with suppress(OSError, ValueError):
                each.flush()


def _is_library(module: ModuleType) -> bool:
    path = getattr(module, "__dict__", {}).get("__file__") or ""
    return path.startswith((sys.prefix, sys.base_prefix))
