"""Steps: the functions of the runtime that a defect may replace.

    @step
    def package_rank(process: Process) -> int: ...

Callers call the step as they would the function, and know nothing of defects.
"""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

steps: dict[str, "Step[..., object]"] = {}
"""The steps of the modules imported so far, by name."""


class Step(Generic[P, R]):
    """`correct` is the function as written, which a replacement may still call."""

    def __init__(self, correct: Callable[P, R]) -> None:
        self.name = f"{correct.__module__.removeprefix('mpibed_runtime.')}.{correct.__name__}"
        self.correct = correct
        self.current = correct
        self.__doc__ = correct.__doc__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.current(*args, **kwargs)


def step(function: Callable[P, R]) -> Step[P, R]:
    """Register a module-level function as a step."""
    registered = Step(function)
    steps[registered.name] = registered  # type: ignore[assignment]
    return registered
