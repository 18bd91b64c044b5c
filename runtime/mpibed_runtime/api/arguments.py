"""Reads the arguments that are numbers or lists of numbers, as mpi4py does."""

import operator
from collections.abc import Iterable
from typing import Any


def c_int(value: Any) -> int:
    """Read an argument that is one integer. As in mpi4py any number will do, such as `rank / 2`."""
    return int(value) if hasattr(value, "__int__") else operator.index(value)


def int_list(values: Iterable[int]) -> list[int]:
    return list(map(operator.index, values))


def integers(values: Iterable[int], length: int, what: str) -> list[int]:
    """Read exactly `length` integers. `what` names them in the error."""
    numbers = int_list(values)
    if len(numbers) != length:
        raise ValueError(f"expected {length} {what}, got {len(numbers)}")
    return numbers


def is_scalar(value: Any) -> bool:
    """Tell one integer from a list of them. A NumPy array has `__index__` too, so `ndim` decides."""
    return hasattr(value, "__index__") and not getattr(value, "ndim", 0)


def one_or_each(values: Any, length: int, what: str) -> list[int]:
    """Read `length` integers, or a single one that serves for all."""
    if is_scalar(values):
        values = [values] * length
    return integers(values, length, what)


def flags(values: Any, dimensions: int) -> list[bool]:
    """Read one flag for each dimension of a grid; a single flag, or None, serves for all."""
    if values is None or isinstance(values, int):
        return [bool(values)] * dimensions
    return [bool(flag) for flag in integers(map(bool, values), dimensions, "flags")]
