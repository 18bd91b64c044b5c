"""Handles and the opaque objects that they refer to, as the MPI standard has them.

Copying a handle shares its object; freeing one makes that handle null. Every public method of a
`Handle` subclass is guarded: an `MpiError` raised below it goes to the object's error handler.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import count
from types import FunctionType
from typing import Any, ClassVar, Generic, NoReturn, Self, TypeVar, cast
from weakref import WeakValueDictionary

from mpibed_runtime.api.exception import PUBLIC_MODULE, MpiException
from mpibed_runtime.core.errors import ErrorClass, MpiError

MAX_OBJECT_NAME = 64


class Opaque:
    """An object behind handles. The defaults are shared, so that making one costs nothing."""

    name = ""
    number = 0  # given when a program first asks for an integer handle
    constant: Handle[Any] | None = None  # the predefined handle, if the object has one
    errhandler: Handler | None = None  # without one, errors go to `Handle._fallback`
    attributes: dict[Any, Any] | None = None


class Handler(Opaque):
    """An error handler. It is called with the handle, the error code and the name of the failed call."""

    def __init__(self, function: Callable[[Handle[Any], int, str], None]) -> None:
        self.function = function


class RequestError(MpiError):
    """The `error` of a call on several requests. The handler of the one that failed gets its `cause`."""

    def __init__(self, error: MpiError, request: Handle[Any], cause: MpiError) -> None:
        super().__init__(error.error_class, error.detail)
        self.request, self.cause = request, cause


T = TypeVar("T", bound=Opaque)
F = TypeVar("F", bound=Callable[..., Any])

_numbered: WeakValueDictionary[tuple[type, int], Opaque] = WeakValueDictionary()
_numbers = count(1)
_guarding_themselves: set[object] = set()


def guard(method: F) -> F:
    """Send a method's `MpiError` to the error handler of its object."""

    def guarded(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, *args, **kwargs)
        except MpiError as error:
            failure = error
        fail(failure, self, method.__name__)

    return _posing_as(method, guarded)


def guards_itself(method: F) -> F:
    """Mark a method that calls `fail` by itself. A guard's extra call would add to each message's latency."""
    method.__module__ = PUBLIC_MODULE
    _guarding_themselves.add(method)
    return method


def guard_function(function: F) -> F:
    """Send a function's `MpiError` to the handler of errors that belong to no object."""

    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except MpiError as error:
            failure = error
        fail(failure, None, function.__name__)

    return _posing_as(function, guarded)


def _posing_as(function: F, guarded: Any) -> F:
    """Make a guard look like the function that it guards."""
    # A hang report names a call after the API's outermost frame. That is the guard's, so rename its code too.
    guarded.__code__ = guarded.__code__.replace(co_name=function.__name__)
    guarded.__name__, guarded.__qualname__ = function.__name__, function.__qualname__
    guarded.__doc__, guarded.__module__, guarded.__wrapped__ = function.__doc__, PUBLIC_MODULE, function
    return cast(F, guarded)


def fail(error: MpiError, subject: object, call: str) -> NoReturn:
    """Call the error handler of a handle, of a class of handles, or of neither, and then raise."""
    cause = error
    if isinstance(error, RequestError):
        subject, cause = error.request, error.cause
    if isinstance(subject, Handle):
        owner = subject._error_owner()
    else:
        owner = getattr(subject, "_fallback", Handle._fallback)
    if owner is not None and (handler := owner._handler_holder.errhandler):
        handler.function(owner, int(cause.error_class), call)
    exception = MpiException(error.error_class)
    if error.detail:
        exception.add_note(f"{call}: {error.detail}")
    raise exception


def _guard_members(cls: type) -> None:
    for name, member in list(vars(cls).items()):
        if name.startswith("_") or (isinstance(member, FunctionType) and member in _guarding_themselves):
            continue
        if isinstance(member, FunctionType):
            setattr(cls, name, guard(member))
        elif isinstance(member, classmethod):
            setattr(cls, name, classmethod(guard(member.__func__)))
        elif isinstance(member, property) and member.fget:
            setter = guard(member.fset) if member.fset else None
            setattr(cls, name, property(guard(member.fget), setter))


class Handle(Generic[T]):
    """Subclasses set `_error_class`, define `Free`, and make their null handle with `_predefine`."""

    _fallback: ClassVar[Handle[Any] | None] = None  # handles the errors that belong to no object
    _error_class: ClassVar[ErrorClass]
    _null: ClassVar[Handle[Any]]
    _kind: ClassVar[type[Handle[Any]]]  # the class of the null handle, such as `Comm` for `Cartcomm`

    _target: T | None = None
    _constant_name = ""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("mpibed_runtime."):
            cls.__module__ = PUBLIC_MODULE
            _guard_members(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Copy the handle given, by position or under its class's name, as in `Comm(comm=other)`."""
        self = super().__new__(cls)
        other = args[0] if args else kwargs.get(cls._kind.__name__.lower())
        if other is not None:
            self._target = cls._kind._checked(other)._target
            if self._target is not None and not cls._admits(self._target):
                raise TypeError(f"this {type(other).__name__} cannot be a {cls.__name__}")
        return self

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Accept what `__new__` took, from subclasses that pass their arguments on."""

    @classmethod
    def _wrap(cls, target: T | None) -> Self:
        self = object.__new__(cls)
        self._target = target
        return self

    @classmethod
    def _predefine(cls, name: str, target: T | None = None) -> Self:
        """Make the constant `MPI.<name>`; without a target, the null handle of this kind."""
        self = cls._wrap(target)
        self._constant_name = name
        if target is None:
            cls._null, cls._kind = self, cls
        else:
            target.constant, target.name = self, f"MPI_{name}"
        return self

    @classmethod
    def _checked(cls, argument: object) -> Self:
        if not isinstance(argument, cls):
            raise TypeError(f"expected MPI.{cls.__name__}, got {type(argument).__name__}")
        return argument

    @classmethod
    def _admits(cls, target: T) -> bool:
        """Tell whether a handle of this class may refer to the object."""
        return True

    @classmethod
    def _class_for(cls, target: T) -> type[Handle[T]]:
        """Give the most exact class of handle for the object."""
        return cls._kind

    @property
    def _object(self) -> T:
        if self._target is None:
            raise MpiError(self._error_class, f"the {self._kind.__name__} is null or was freed")
        return self._target

    @property
    def _handler_holder(self) -> Opaque:
        """The object that keeps this handle's error handler. Only a null file has one without an object."""
        return self._object

    def _release(self) -> T:
        """Make this handle null, for `Free`, and return its object."""
        target = self._freeable()
        self._target = None
        return target

    def _freeable(self) -> T:
        target = self._object
        if target.constant is not None:
            raise MpiError(self._error_class, f"{target.name} is predefined and cannot be freed")
        return target

    def _error_owner(self) -> Handle[Any] | None:
        return self if self._target is not None and self._target.errhandler else self._fallback

    def __bool__(self) -> bool:
        return self._target is not None

    def __eq__(self, other: object) -> bool:
        return self._target is other._target if isinstance(other, self._kind) else NotImplemented

    def __reduce__(self) -> str | tuple[Any, ...]:
        constant = self._null if self._target is None else self._target.constant
        if constant is None:
            return self._reduce_object()
        # A predefined handle is pickled by its name, and a copy of one as a call that copies it again.
        return self._constant_name or (type(self), (constant,))

    def _reduce_object(self) -> tuple[Any, ...]:
        raise ValueError(f"cannot pickle a {self._kind.__name__} that is not predefined")

    def Free(self) -> None:
        self._release()

    def free(self) -> None:
        """Free the object, unless the handle is null or the object is predefined."""
        if self._target is not None and self._target.constant is None:
            self.Free()
        elif not self._constant_name:
            self._target = None

    def toint(self) -> int:
        target = self._target
        if target is not None and not target.number:
            target.number = next(_numbers)
            _numbered[self._kind, target.number] = target
        return 0 if target is None else target.number

    @classmethod
    def fromint(cls, arg: int) -> Handle[T]:
        if arg == 0:
            return cls._wrap(None)
        if (cls._kind, arg) not in _numbered:
            raise ValueError(f"{arg} is not the handle of a {cls._kind.__name__}")
        target = cast(T, _numbered[cls._kind, arg])
        return cls._class_for(target)._wrap(target)

    py2f = toint
    f2py = fromhandle = fromint
    handle = property(toint)


_guard_members(Handle)


class HasName(Handle[T]):
    def Get_name(self) -> str:
        return f"MPI_{self._null._constant_name}" if self._target is None else self._target.name

    def Set_name(self, name: str) -> None:
        self._object.name = os.fsdecode(name)[: MAX_OBJECT_NAME - 1]

    name = property(Get_name, Set_name)
