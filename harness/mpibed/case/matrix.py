"""A case's `matrix`, and its cells.

A cell is the case itself with one value left for each name. So whatever takes a case takes a cell.
"""

import math
import re
from collections.abc import Mapping
from itertools import product

from msgspec.structs import replace

from mpibed.case.model import Case
from mpibed.support import limits
from mpibed.support.combinations import assignments
from mpibed.support.errors import Invalid, UsageError
from mpibed.support.sections import Texts, listed
from mpibed.support.text import shortened

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def cells(case: Case) -> list[Case]:
    """List every combination, with the last name changing fastest. A case with no matrix is its one cell."""
    combinations = product(*map(listed, case.matrix.values()))
    return [replace(case, matrix=dict(zip(case.matrix, each, strict=True))) for each in combinations]


def values_of(case: Case) -> dict[str, str]:
    """Return the variables of a cell. A case that has several raises `UsageError`."""
    first = {name: listed(values)[0] for name, values in case.matrix.items()}
    if several := {name: first[name] for name, values in case.matrix.items() if len(listed(values)) > 1}:
        raise UsageError(
            f"{case.path} has a matrix of {_size(case.matrix):,} combinations, and this takes one. "
            f"Give each name one value, such as {' '.join(assignments(several))}"
        )
    return first


def with_matrix(case: Case, matrix: Mapping[str, Texts]) -> Case:
    """Give a case the names of `--matrix`. One that it has already gets the new values instead."""
    changed = replace(case, matrix={**case.matrix, **matrix})
    try:
        check_matrix(changed.matrix)
    except Invalid as error:
        raise UsageError(f"--matrix, for {case.path}: {error}") from None
    return changed


def check_matrix(matrix: Mapping[str, Texts]) -> None:
    if len(matrix) > limits.MATRIX_NAMES:
        raise Invalid(("matrix",), f"has {len(matrix):,} names, past the limit of {limits.MATRIX_NAMES}")
    if (size := _size(matrix)) > limits.MATRIX_CELLS:
        raise Invalid(
            ("matrix",),
            f"has {size:,} combinations, past the limit of {limits.MATRIX_CELLS:,}. Sweep fewer at a time",
        )
    for name, values in matrix.items():
        if fault := _name_fault(name) or _values_fault(listed(values)):
            raise Invalid(("matrix", name), fault)


def _size(matrix: Mapping[str, Texts]) -> int:
    return math.prod(len(listed(values)) for values in matrix.values())


def _name_fault(name: str) -> str | None:
    if not _NAME.fullmatch(name):
        return "cannot name a variable. Use letters, digits and '_', and no digit first"
    if name in ("HOME", "BASH_ENV") or name.startswith("MPIBED_"):
        return "mpibed sets this variable itself. Choose another name"
    return None


def _values_fault(values: list[str]) -> str | None:
    if not values:
        return "has no values; give a list such as [2, 4, 8]"
    seen = set()
    for value in values:
        if value in seen:
            return f"has the value '{shortened(value)}' twice"
        if "\0" in value:
            return "holds a NUL character, which a variable cannot"
        if len(value) > limits.MATRIX_VALUE_CHARACTERS:
            return f"has a value past the limit of {limits.MATRIX_VALUE_CHARACTERS:,} characters"
        seen.add(value)
    return None
