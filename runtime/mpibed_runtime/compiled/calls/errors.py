"""Error handlers, and error codes."""

from __future__ import annotations

import ctypes
from typing import Any

from mpibed_runtime.api import exception
from mpibed_runtime.api.errhandler import Errhandler, HasErrhandler, UserHandler
from mpibed_runtime.api.handle import Handle
from mpibed_runtime.compiled.callbacks import Callback
from mpibed_runtime.compiled.handles import api_name
from mpibed_runtime.compiled.kinds import InOut, Out
from mpibed_runtime.compiled.strings import OutText
from mpibed_runtime.compiled.table import call, define


def create_errhandler(kind: str, function: Callback, errhandler: Out[Errhandler]) -> None:
    function.require()

    def handle_error(handle: Handle[Any], code: int) -> None:
        cells = function.cell(handle), ctypes.c_int(code)
        # Open MPI passes C a message after the standard's two arguments, and then a null pointer.
        message = ctypes.create_string_buffer(str(exception.MpiException(code)).encode())
        function.call(*map(ctypes.addressof, (*cells, message)), 0)

    errhandler.set(Errhandler._wrap(UserHandler(api_name(kind), handle_error)))


def get_errhandler(handle: HasErrhandler[Any], errhandler: Out[Errhandler]) -> None:
    errhandler.set(handle.Get_errhandler())


def set_errhandler(handle: HasErrhandler[Any], errhandler: Errhandler) -> None:
    handle.Set_errhandler(errhandler)


def _define(kind: str, name: str) -> None:
    subject, out = (name, kind), ("errhandler", "Out[Errhandler]")
    function = f"{kind.lower()}_errhandler_fn", f"{kind}_errhandler_function"
    define(f"{kind}_create_errhandler", [function, out], lambda *given: create_errhandler(kind, *given))
    define(f"{kind}_get_errhandler", [subject, out], get_errhandler)
    define(f"{kind}_set_errhandler", [subject, ("errhandler", "Errhandler")], set_errhandler)
    define(
        f"{kind}_call_errhandler",
        [subject, ("errorcode", "int")],
        lambda handle, errorcode: handle.Call_errhandler(errorcode),
    )


for _kind in ("Comm", "Win", "File", "Session"):
    _define(_kind, _kind.lower())


@call
def Errhandler_free(errhandler: InOut[Errhandler]) -> None:
    with errhandler.held() as (held,):
        held.Free()


@call
def Error_class(errorcode: int, errorclass: Out[int]) -> None:
    errorclass.set(exception.Get_error_class(errorcode))


@call
def Error_string(errorcode: int, string: OutText, resultlen: Out[int]) -> None:
    resultlen.set(string.set(exception.Get_error_string(errorcode)[: api_name("MAX_ERROR_STRING") - 1]))


@call
def Add_error_class(errorclass: Out[int]) -> None:
    errorclass.set(exception.Add_error_class())


@call
def Add_error_code(errorclass: int, errorcode: Out[int]) -> None:
    errorcode.set(exception.Add_error_code(errorclass))


@call
def Add_error_string(errorcode: int, string: str) -> None:
    exception.Add_error_string(errorcode, string)
