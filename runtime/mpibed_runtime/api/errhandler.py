"""Error handlers, and the methods that communicators, windows and files share for them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from mpibed_runtime.api.exception import MpiException
from mpibed_runtime.api.handle import Handle, Handler, T
from mpibed_runtime.api.state import rc, state
from mpibed_runtime.core.errors import ErrorClass, MpiError

MAX_USER_HANDLERS = 32  # of each kind, as in mpi4py
_KINDS = {
    ErrorClass.COMM: "communicator",
    ErrorClass.WIN: "window",
    ErrorClass.FILE: "file",
    ErrorClass.SESSION: "session",
}


class UserHandler(Handler):
    """An error handler that the program wrote. It serves one `kind` of handle: `Comm`, `Win` or `File`."""

    def __init__(self, kind: type, function: Callable[[Any, int], None]) -> None:
        super().__init__(lambda handle, code, call: function(handle, code))
        self.kind = kind


_user_handlers: set[UserHandler] = set()  # those that count towards the limit


class Errhandler(Handle[Handler]):
    _error_class = ErrorClass.ARG

    def Free(self) -> None:
        # Get_errhandler hands out references to predefined handlers too, and they must be freed.
        _user_handlers.discard(self._object)
        if not self._constant_name:
            self._target = None


def _abort(handler_name: str, handle: Handle[Any], code: int, call: str) -> None:
    target = handle._handler_holder
    kind = _KINDS[handle._error_class]
    call = f"File_{call.lower()}" if kind == "file" and not call.startswith(("File", "Register")) else call
    compiled_call = state.name_of_compiled_call and state.name_of_compiled_call()
    lines = [
        f"An error occurred in {compiled_call or f'MPI_{call}'}",
        f"reported by rank {state.process.pmix.rank}",
        f"on {kind} {target.name or '(unnamed)'}",
        str(MpiException(code)),
        f"{handler_name} ends the job",
    ]
    state.abort(code, "\n".join(f"*** {line}" for line in lines))


ERRHANDLER_NULL = Errhandler._predefine("ERRHANDLER_NULL")
ERRORS_RETURN = Errhandler._predefine("ERRORS_RETURN", Handler(lambda handle, code, call: None))
ERRORS_ABORT = Errhandler._predefine("ERRORS_ABORT", Handler(partial(_abort, "MPI_ERRORS_ABORT")))
ERRORS_ARE_FATAL = Errhandler._predefine("ERRORS_ARE_FATAL", Handler(partial(_abort, "MPI_ERRORS_ARE_FATAL")))

RC_HANDLERS = {"exception": ERRORS_RETURN, "abort": ERRORS_ABORT, "fatal": ERRORS_ARE_FATAL, "default": None}


def initial_handler(inherited: Handler | None = None) -> Handler:
    """Give the handler of a new communicator, window or file, as `mpi4py.rc.errors` asks."""
    chosen = RC_HANDLERS.get(rc.errors, ERRORS_RETURN)
    if chosen:
        return chosen._object
    return inherited or ERRORS_ARE_FATAL._object


class HasErrhandler(Handle[T]):
    """The object's `errhandler` starts as `initial_handler()`."""

    @classmethod
    def Create_errhandler(cls, errhandler_fn: Callable[[Any, int], None]) -> Errhandler:
        if sum(each.kind is cls._kind for each in _user_handlers) >= MAX_USER_HANDLERS:
            raise RuntimeError(f"a program may hold at most {MAX_USER_HANDLERS} error handlers of one kind")
        handler = UserHandler(cls._kind, errhandler_fn)
        _user_handlers.add(handler)
        return Errhandler._wrap(handler)

    def Get_errhandler(self) -> Errhandler:
        return Errhandler._wrap(self._handler_holder.errhandler)

    def Set_errhandler(self, errhandler: Errhandler) -> None:
        target, handler = self._handler_holder, Errhandler._checked(errhandler)._object
        if isinstance(handler, UserHandler) and handler.kind is not self._kind:
            raise MpiError(ErrorClass.ARG, f"the handler was not made for a {self._kind.__name__}")
        target.errhandler = handler

    def Call_errhandler(self, errorcode: int) -> None:
        handler = self._object.errhandler or initial_handler()
        handler.function(self, errorcode, f"{self._kind.__name__}_call_errhandler")
