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
    numbers = int_list(values)
    if len(numbers) != length:
        raise ValueError(f"expected {length} {what}, got {len(numbers)}")
    return numbers


def is_scalar(value: Any) -> bool:
    return hasattr(value, "__index__") and not getattr(value, "ndim", 0)


def flags(values: Any, dimensions: int) -> list[bool]:
    """Read one flag for each dimension of a grid; a single flag, or None, serves for all."""
    each = [values] * dimensions if values is None or isinstance(values, int) else values
    return [bool(flag) for flag in integers(map(bool, each), dimensions, "flags")]
