"""Where every call of a compiled program arrives.

A stub passes the address of its name, such as "c MPI_Send", and that of an array of words: the place that it
was called from, and then its arguments. The answer is the error code.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from collections.abc import Callable, Iterator
from operator import call
from types import FrameType
from typing import Any, NoReturn

from mpibed_runtime.api.comm import COMM_WORLD
from mpibed_runtime.api.exception import MpiException
from mpibed_runtime.api.handle import Handle, fail
from mpibed_runtime.api.state import rc, state
from mpibed_runtime.compiled import table
from mpibed_runtime.compiled.decoding import STRINGS, decoder_of
from mpibed_runtime.compiled.library import library
from mpibed_runtime.compiled.memory import SPACE
from mpibed_runtime.compiled.predefined import COMM_CLASSES
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.launch.options import NotModelledError

_HAVE_HANDLERS = ("Comm", "Win", "File", "Session")
_Entry = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_ssize_t, ctypes.c_ssize_t)


class _Binding:
    """A function, as one language calls it."""

    def __init__(self, function: table.Function, fortran: bool) -> None:
        self.name, self.run, self._fortran = function.name, function.run, fortran
        self._annotations = [annotation for _, annotation in function.parameters]
        self._decoders = [decoder_of(annotation, fortran) for annotation in self._annotations]
        self._strings = [index for index, kind in enumerate(self._annotations) if fortran and kind in STRINGS]
        self.unpack = struct.Struct(f"{1 + len(self._decoders) + len(self._strings)}q").unpack_from

    def arguments(self, words: tuple[int, ...]) -> Iterator[Any]:
        if not self._strings:
            return map(call, self._decoders, words[1:])
        lengths = dict(zip(self._strings, words[-len(self._strings) :], strict=True))
        return (
            decode(word, lengths[index]) if index in lengths else decode(word)
            for index, (decode, word) in enumerate(zip(self._decoders, words[1:], strict=False))
        )

    def subject(self, words: tuple[int, ...]) -> Handle[Any] | None:
        """Give the argument whose error handler deals with this call's errors."""
        for annotation, word in zip(self._annotations, words[1:], strict=False):
            kind = "Comm" if annotation in COMM_CLASSES else annotation
            if kind in _HAVE_HANDLERS:
                handle: Handle[Any] = decoder_of(kind, self._fortran)(word)
                return handle
        return None


_bindings: dict[int, _Binding] = {}  # by the address of the name


def _bind(name_address: int) -> _Binding:
    language, name = ctypes.string_at(name_address).decode().split()
    if (language, name) not in table.FUNCTIONS:
        table.load(table.OTHERS)
    if (language, name) not in table.FUNCTIONS:
        refuse(name)
    binding = _bindings[name_address] = _Binding(table.FUNCTIONS[language, name], language != table.C)
    return binding


def _enter(name_address: int, array: int) -> int:
    # `rank.stacks` reads `binding` and `words` from this frame, for the report of a hang.
    try:
        binding = _bindings.get(name_address) or _bind(name_address)
        words = binding.unpack(SPACE, array)
        try:
            binding.run(*binding.arguments(words))
        except MpiError as error:
            fail(error, binding.subject(words), binding.name)
        except MemoryError:
            fail(MpiError(ErrorClass.NO_MEM), binding.subject(words), binding.name)
    except MpiException as error:
        return error.error_code
    except BaseException as error:
        _end_after(error)
    return 0


def refuse(what: str) -> NoReturn:
    """End the job, because it needs something that the runtime lacks. The run is then a skip."""
    error = NotModelledError(what)
    state.process.trace.unmodelled(what)
    state.abort(error.status, error.text)


def _end_after(error: BaseException) -> NoReturn:
    """No exception can pass into compiled code, so end the job."""
    if isinstance(error, SystemExit):  # the process could not join its job, and has said why
        os._exit(error.code if isinstance(error.code, int) else 1)
    if isinstance(error, NotImplementedError):  # `api.unmodelled` has recorded it
        state.abort(1, str(error))
    sys.excepthook(type(error), error, error.__traceback__)
    cause = f"the runtime failed in {_name_of_current_call() or 'a call'}: {error!r}"
    state.process.trace.fault(cause)
    state.abort(1, cause)


def _name_of_current_call() -> str | None:
    frame: FrameType | None = sys._getframe()
    while frame and not (frame.f_code is _enter.__code__ and "binding" in frame.f_locals):
        frame = frame.f_back
    return frame.f_locals["binding"].name if frame else None


_ENTRY = _Entry(_enter)
table.load(table.COMMON)


def attach(libmpi: ctypes.CDLL) -> None:
    """Take the library's calls from now on."""
    library.mpi = libmpi
    set_pointer("entry", _ENTRY)
    rc.errors = "default"  # errors are fatal, and a new communicator inherits its parent's handler
    Handle._fallback = COMM_WORLD  # as Open MPI does by default; MPI 4 asks for MPI_COMM_SELF
    state.name_of_compiled_call = _name_of_current_call


def set_pointer(name: str, function: Callable[..., Any]) -> None:
    """Give the library one of its callbacks. The caller must keep the function alive."""
    address = ctypes.cast(function, ctypes.c_void_p).value  # type: ignore[arg-type]
    ctypes.c_void_p.in_dll(library.mpi, f"mpibed_{name}").value = address
