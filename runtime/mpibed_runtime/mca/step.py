"""Steps: the functions and methods of the runtime that a defect may replace or wrap.

    @step
    def package_rank(process: Process) -> int: ...

Callers call the step as they would the function, and know nothing of defects.
"""

from collections.abc import Callable
from functools import update_wrapper
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

P = ParamSpec("P")
Rest = ParamSpec("Rest")
R = TypeVar("R")


class Step(Generic[P, R]):
    """`correct` is the function as written, which a replacement may still call. `current` is what runs."""

    def __init__(self, correct: Callable[P, R]) -> None:
        update_wrapper(self, correct)
        self.name = f"{correct.__module__.removeprefix('mpibed_runtime.')}.{correct.__qualname__}"
        self.correct = correct
        self.current = correct

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.current(*args, **kwargs)

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...

    @overload
    def __get__(
        self: "Step[Concatenate[Any, Rest], R]", instance: object, owner: type
    ) -> Callable[Rest, R]: ...

    def __get__(self, instance: object, owner: type) -> object:
        """Bind like a function, so that a method can be a step. `Class.method` gives the step itself."""
        return self if instance is None else MethodType(self.current, instance)


def step(function: Callable[P, R]) -> Step[P, R]:
    return Step(function)
