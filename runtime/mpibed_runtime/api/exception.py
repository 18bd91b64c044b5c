"""`MPI.Exception`, error codes that programs add, and failures inside their callbacks."""

from __future__ import annotations

from collections.abc import Callable
from functools import total_ordering
from typing import Any, SupportsInt

from mpibed_runtime.core.errors import ErrorClass, MpiError

PUBLIC_MODULE = "mpi4py.MPI"

_classes: dict[int, int] = {int(known): int(known) for known in ErrorClass}  # code -> class
_strings: dict[int, str] = {known: known.text for known in ErrorClass}


@total_ordering
class MpiException(RuntimeError):
    """What a failed call raises under `ERRORS_RETURN`. It compares as its error code."""

    def __init__(self, ierr: int = 0, /) -> None:
        self.error_code = int(ErrorClass.UNKNOWN if ierr < 0 else ierr)
        super().__init__(self.error_code)

    def Get_error_code(self) -> int:
        return self.error_code

    def Get_error_class(self) -> int:
        return _classes.get(self.error_code, int(ErrorClass.UNKNOWN))

    def Get_error_string(self) -> str:
        return _strings.get(self.error_code, "" if self.error_code in _classes else ErrorClass.UNKNOWN.text)

    error_class = property(Get_error_class)
    error_string = property(Get_error_string)
    __int__ = Get_error_code
    __str__ = Get_error_string

    def __repr__(self) -> str:
        return f"MPI.Exception({self.error_code})"

    def __bool__(self) -> bool:
        return self.error_code != ErrorClass.SUCCESS

    def __hash__(self) -> int:
        return hash(self.error_code)

    def __eq__(self, other: object) -> bool:
        return other == self.error_code

    def __lt__(self, other: SupportsInt) -> bool:
        return self.error_code < int(other)


# Tracebacks and pickles show the name that programs know.
MpiException.__name__ = MpiException.__qualname__ = "Exception"
MpiException.__module__ = PUBLIC_MODULE


def call_back(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Run a program's callback. As under a C library, an exception is printed and becomes an error class."""
    try:
        return function(*args, **kwargs)
    except MpiError:  # a compiled callback has returned an error code
        raise
    except Exception as error:
        import traceback

        traceback.print_exc()
        known = error.error_class if isinstance(error, MpiException) else ErrorClass.OTHER
        error_class = ErrorClass(known if known < ErrorClass.LASTCODE else ErrorClass.OTHER)
        raise MpiError(error_class, f"a callback raised {error!r}") from None


def last_used_code() -> int:
    return max(_classes.values())


def Get_error_class(errorcode: int) -> int:
    if errorcode not in _classes:
        raise MpiError(ErrorClass.ARG, f"{errorcode} is not an error code")
    return _classes[errorcode]


def Get_error_string(errorcode: int) -> str:
    Get_error_class(errorcode)  # raises for an unknown code
    return _strings.get(errorcode, "")


def Add_error_class() -> int:
    code = max(_classes) + 1
    _classes[code] = code
    return code


def Add_error_code(errorclass: int) -> int:
    code = max(_classes) + 1
    _classes[code] = Get_error_class(errorclass)
    return code


def Add_error_string(errorcode: int, string: str) -> None:
    _check_added(errorcode)
    _strings[errorcode] = string


def Remove_error_string(errorcode: int) -> None:
    _check_added(errorcode)
    _strings.pop(errorcode, None)


def Remove_error_code(errorcode: int) -> None:
    _check_added(errorcode)
    if errorcode in _strings or list(_classes.values()).count(errorcode) > 1:
        raise MpiError(ErrorClass.ARG, f"remove the string and the codes of {errorcode} first")
    del _classes[errorcode]


def Remove_error_class(errorclass: int) -> None:
    Remove_error_code(errorclass)


def _check_added(code: int) -> None:
    if code <= ErrorClass.LASTCODE or code not in _classes:
        raise MpiError(ErrorClass.ARG, f"{code} is not an error code that the program added")
