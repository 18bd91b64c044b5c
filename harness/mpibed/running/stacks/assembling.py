"""Makes the stack that a person wants to read out of a thread's raw frames.

Python's frames take the place of the interpreter's. mpibed's own frames go, and so do those around `main`.
Until `tidied`, a frame's `binary` and `file` are whole paths.
"""

import re
from collections.abc import Iterator
from itertools import chain, groupby, takewhile
from pathlib import PurePosixPath

from msgspec.structs import replace

from mpibed.results.stacks import RUNTIME, Frame, Stack
from mpibed.running.stacks.choosing import signal_of
from mpibed.running.stacks.records import NativeFrame, PythonFrame, Record
from mpibed.running.stacks.symbols import INTERPRETER, Symbols

_IN_RUNTIME = "/mpibed_runtime/"
_RUNS_THE_PROGRAM = (f"{_IN_RUNTIME}launch/interpreter.py", f"{_IN_RUNTIME}rank/compiled.py")
_DOORWAY = f"{_IN_RUNTIME}compiled/doorway.py"
_GUARD = f"{_IN_RUNTIME}api/handle.py"
_BUILD_FOLDER = re.compile(r"^/home/conda/feedstock_root/build_artifacts/[^/]+/work/")
_PRELOADED = re.compile(r"/(preload-[0-9a-f]{12}[^/]*/\w+|stacks/(stacks|output))\.so$")
_C_LIBRARY = re.compile(r"/(libc|libpthread|ld)[-.][^/]*$")
_MPI_CALL = re.compile(r"P?(MPI_\w+)")
_FAULTS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE")
_SYSTEM = ("/usr/", "/bin/", "/lib/", "/lib64/", "/sbin/")
# The values of si_code, from sigaction(2).
_CODES = {
    ("SIGSEGV", 1): "address {:#x} is not mapped",
    ("SIGSEGV", 2): "no permission for address {:#x}",
    ("SIGBUS", 1): "address {:#x} is misaligned",
    ("SIGBUS", 2): "nothing is behind address {:#x}",
    ("SIGFPE", 1): "integer division by zero",
    ("SIGFPE", 3): "floating-point division by zero",
    ("SIGFPE", 4): "floating-point overflow",
    ("SIGFPE", 7): "invalid floating-point operation",
}


def stacks_of(record: Record, symbols: Symbols, home: PurePosixPath, *, hang: bool) -> Iterator[Stack]:
    """Yield the stack that crashed, or for a hang those of the main thread and of the program's others."""
    threads = sorted(record.threads.values(), key=lambda each: each.id) if hang else record.threads.values()
    for thread in list(threads)[: None if hang else 1]:
        native = named(_outside_handlers(record, thread.native, symbols), symbols)
        frames = tidied(_with_python(native, thread.python), record, home)
        is_main = thread.id == record.pid
        if hang and not is_main and not any(each.own or _MPI_CALL.match(each.function) for each in frames):
            continue
        if frames:
            yield Stack(
                kind="hang" if hang else "crash",
                cause="" if hang else signal_of(record),
                detail="" if hang else _detail(record),
                ranks=record.ranks,
                hosts=(record.node,),
                program=record.program,
                thread=not is_main,
                frames=frames,
                left_out=thread.left_out,
            )


def _detail(record: Record) -> str:
    if record.signal.overflow:
        return "stack overflow"
    return _CODES.get((signal_of(record), record.signal.code), "").format(record.signal.address)


def named(native: list[NativeFrame], symbols: Symbols) -> list[Frame]:
    frames = []
    for index, (location, _) in enumerate(native):
        if location.binary:
            frames += symbols.get(location, [Frame(binary=location.binary.path)])
        elif index == 0:  # further out, an address in no binary is a sign that the stack was overwritten
            frames.append(Frame(address=location.offset))
    return frames


def _outside_handlers(record: Record, native: list[NativeFrame], symbols: Symbols) -> list[NativeFrame]:
    """Leave out a handler that raised a fault again, as UCX's does, and the runtime's answer at a hang."""
    raised_again = signal_of(record) in _FAULTS and record.signal.code <= 0
    answering = False
    for index, (location, interrupted) in enumerate(native):
        if index and interrupted and (raised_again or answering):
            return native[index:]
        answering |= any(frame.function == "on_asked" for frame in symbols.get(location, []))
    return native


def _with_python(native: list[Frame], python: list[PythonFrame]) -> list[Frame]:
    """Put the Python frames where the interpreter was running them.

    A compiled program on the runtime has it twice: inside each MPI call, and around `main` if it was loaded.
    """
    runs = [
        (inside, list(run)) for inside, run in groupby(native, lambda f: bool(INTERPRETER.search(f.binary)))
    ]
    if not python or not any(inside for inside, _ in runs):
        return native
    segments = _segments(python)
    evaluating = [run for _, run in runs if any(each.function.startswith("_PyEval_") for each in run)]
    evaluating = evaluating or [run for inside, run in runs if inside][-1:]
    frames: list[Frame] = []
    for inside, run in runs:
        if any(run is each for each in evaluating):
            taken = len(segments) if run is evaluating[-1] else 1
            frames += chain.from_iterable(segments[:taken])
            del segments[:taken]
        elif not inside or not frames:  # a crash inside the interpreter keeps its own frames
            frames += run
    return frames


def _segments(python: list[PythonFrame]) -> list[list[Frame]]:
    """Split the frames after each call from compiled code, and end them where the program was started."""
    segments: list[list[Frame]] = [[]]
    for function, file, line in takewhile(lambda each: not _starts_program(each), python):
        # The guard around an MPI call has that call's name, which the frame inside it often has too.
        repeats = file.endswith(_GUARD) and any(
            each.function.endswith(function) for each in segments[-1][-1:]
        )
        if not (file.startswith("<frozen ") or file.endswith(_DOORWAY) or repeats):
            segments[-1].append(Frame(function=function, file=file, line=line))
        if file.endswith(_DOORWAY) and function == "_enter":
            segments.append([])
    return segments


def _starts_program(frame: PythonFrame) -> bool:
    return frame.file.endswith(_RUNS_THE_PROGRAM) and frame.function in ("_execute", "run", "_shut_down")


def tidied(frames: list[Frame], record: Record, home: PurePosixPath) -> tuple[Frame, ...]:
    """Drop the frames that are of no interest, mark the case's own, and shorten the paths."""
    calls = {_call(each) for each in frames if not _PRELOADED.search(each.binary)}
    kept = []
    for frame in frames:
        if _PRELOADED.search(frame.binary):
            # The MPI's own function may have left the stack by a tail call. Then our wrapper has its name.
            if _call(frame) and _call(frame) not in calls:
                kept.append(Frame(function=frame.function, binary="libmpi"))
        elif frame.function != "mpibed_enter":
            kept.append(frame)
        if frame.function == "main" and frame.binary and not _is_recursive(frame, frames):
            break
    while len(kept) > 1 and (kept[-1].function == "_start" or _is_start_up(kept[-1], kept[-2])):
        kept.pop()
    return tuple(_shortened(frame, record, home) for frame in kept)


def _call(frame: Frame) -> str | None:
    call = _MPI_CALL.fullmatch(frame.function)
    return call[1] if call else None


def _is_recursive(main: Frame, frames: list[Frame]) -> bool:
    return next(each for each in reversed(frames) if each.function == "main" and each.binary) is not main


def _is_start_up(outermost: Frame, inner: Frame) -> bool:
    """A stripped program's `_start` has no name, but it calls the C library's."""
    return bool(_C_LIBRARY.search(outermost.binary)) or inner.function == "__libc_start_main"


def _shortened(frame: Frame, record: Record, home: PurePosixPath) -> Frame:
    if not frame.binary and _IN_RUNTIME in frame.file:
        return replace(frame, file=frame.file.rpartition(_IN_RUNTIME)[2], binary=RUNTIME)
    path = frame.binary or frame.file
    is_program = path == record.executable and record.rank is not None and not INTERPRETER.search(path)
    is_script = not frame.binary and bool(path) and "/lib/python" not in path and "-packages/" not in path
    is_script &= "/wheels/" not in path and "/mpi4py/" not in path
    own = path.startswith(f"{home}/") or ((is_program or is_script) and not path.startswith(_SYSTEM))
    return replace(
        frame,
        file=_BUILD_FOLDER.sub("", frame.file.removeprefix(f"{home}/")),
        binary=PurePosixPath(frame.binary).name,
        own=own and not frame.file.startswith("/usr/"),  # what a system header has inlined is not
    )
