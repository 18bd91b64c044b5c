"""Reduction operations, and `Reduction`: one of them bound to a datatype, working on packed bytes.

Importing NumPy costs more than the rest of a rank's start-up, so short reductions of plain numbers
do without it.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from mpibed_runtime.core.datatype import PREDEFINED, Typemap
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.mca.step import step

Apply = Callable[[memoryview, memoryview], None]

# Up to this many items, a Python loop does the reduction. The limit is higher until NumPy has been imported.
_FEW_ITEMS = 4
_FEW_ITEMS_WITHOUT_NUMPY = 4096


class Reduction(NamedTuple):
    """`apply(source, target)` sets target = source op target, over equally long runs of whole items."""

    itemsize: int
    commutative: bool
    apply: Apply


class PredefinedOp(NamedTuple):
    """A predefined operation. Send its `name` to name it to another rank, which finds it in `OPS`."""

    name: str
    function: Callable[[Any, Any], Any]  # on two Python objects
    ufunc: str = ""
    families: tuple[str, ...] = ()  # the families of datatypes that it is defined on; empty for all

    def on(self, datatype: Typemap) -> Reduction:
        """Bind to the one predefined type that `datatype` is made of."""
        if datatype.element is None:
            raise MpiError(ErrorClass.OP, f"{self.name} needs a datatype made of one predefined type")
        return reduction(self.name, datatype.element.name)


def _minloc(x: Any, y: Any) -> Any:
    """Pick the (value, index) with the lower value. The lower index breaks a tie."""
    y_wins = y[0] < x[0] or (not x[0] < y[0] and y[1] < x[1])
    winner = y if y_wins else x
    return winner[0], winner[1]


def _maxloc(x: Any, y: Any) -> Any:
    """Pick the (value, index) with the higher value. The lower index breaks a tie."""
    y_wins = y[0] > x[0] or (not x[0] > y[0] and y[1] < x[1])
    winner = y if y_wins else x
    return winner[0], winner[1]


MAX = PredefinedOp("MPI_MAX", max, "maximum", ("integer", "float"))
MIN = PredefinedOp("MPI_MIN", min, "minimum", ("integer", "float"))
SUM = PredefinedOp("MPI_SUM", operator.add, "add", ("integer", "float", "complex"))
PROD = PredefinedOp("MPI_PROD", operator.mul, "multiply", ("integer", "float", "complex"))
LAND = PredefinedOp("MPI_LAND", lambda x, y: bool(x) and bool(y), "logical_and", ("integer", "logical"))
LOR = PredefinedOp("MPI_LOR", lambda x, y: bool(x) or bool(y), "logical_or", ("integer", "logical"))
LXOR = PredefinedOp("MPI_LXOR", lambda x, y: bool(x) != bool(y), "logical_xor", ("integer", "logical"))
BAND = PredefinedOp("MPI_BAND", operator.and_, "bitwise_and", ("integer",))
BOR = PredefinedOp("MPI_BOR", operator.or_, "bitwise_or", ("integer",))
BXOR = PredefinedOp("MPI_BXOR", operator.xor, "bitwise_xor", ("integer",))
MAXLOC = PredefinedOp("MPI_MAXLOC", _maxloc, "greater", ("pair",))
MINLOC = PredefinedOp("MPI_MINLOC", _minloc, "less", ("pair",))
# Called on Python objects, these two take (old, new). In a `Reduction`, `source` is the new value.
REPLACE = PredefinedOp("MPI_REPLACE", lambda _, new: new)
NO_OP = PredefinedOp("MPI_NO_OP", lambda old, _: old)

OPS = {
    op.name: op
    for op in (MAX, MIN, SUM, PROD, LAND, LOR, LXOR, BAND, BOR, BXOR, MAXLOC, MINLOC, REPLACE, NO_OP)
}


@cache
def reduction(op_name: str, datatype_name: str) -> Reduction:
    """Bind a predefined operation to a predefined datatype, as in `reduction("MPI_SUM", "MPI_INT")`."""
    op, datatype = OPS[op_name], PREDEFINED[datatype_name.removeprefix("MPI_")]
    if op is REPLACE:
        return Reduction(datatype.size, False, _replace)
    if op is NO_OP:
        return Reduction(datatype.size, False, lambda source, target: None)
    if datatype.family not in op.families:
        raise MpiError(ErrorClass.OP, f"{op.name} is not defined on {datatype.name}")
    bind = _on_pairs if datatype.family == "pair" else on_numbers
    return Reduction(datatype.size, True, bind(op, datatype))


def _replace(source: memoryview, target: memoryview) -> None:
    target[:] = source


@step
def on_numbers(op: PredefinedOp, datatype: Typemap) -> Apply:
    code: Any = datatype.code.replace("c", "b")

    def with_numpy(source: memoryview, target: memoryview) -> None:
        import numpy as np

        values = np.frombuffer(target, code)
        with np.errstate(all="ignore"):
            getattr(np, op.ufunc)(np.frombuffer(source, code), values, out=values)

    if code in "egFDG":  # memoryview cannot read these
        return with_numpy
    function = _on_one_item(op, datatype)
    few, few_without_numpy = _FEW_ITEMS * datatype.size, _FEW_ITEMS_WITHOUT_NUMPY * datatype.size

    def apply(source: memoryview, target: memoryview) -> None:
        if len(target) > few and (len(target) > few_without_numpy or "numpy" in sys.modules):
            with_numpy(source, target)
            return
        values = target.cast(code)
        for index, value in enumerate(source.cast(code)):
            values[index] = function(value, values[index])

    return apply


def _on_one_item(op: PredefinedOp, datatype: Typemap) -> Callable[[Any, Any], Any]:
    """Give a function that agrees with NumPy: integers wrap around, and MAX or MIN of a NaN is NaN."""
    function = op.function
    if datatype.family == "integer":
        modulus = 1 << 8 * datatype.size
        is_signed = datatype.code.islower()
        half = modulus // 2 if is_signed else 0
        return lambda x, y: (function(x, y) + half) % modulus - half
    # Only a NaN differs from itself.
    if op is MAX:
        return lambda x, y: x if x > y or x != x else y
    if op is MIN:
        return lambda x, y: x if x < y or x != x else y
    return function


def _on_pairs(op: PredefinedOp, datatype: Typemap) -> Apply:
    fields = [("value", datatype.parts[0].datatype.code), ("index", datatype.parts[1].datatype.code)]

    def apply(source: memoryview, target: memoryview) -> None:
        import numpy as np

        new, old = np.frombuffer(source, fields), np.frombuffer(target, fields)
        ties = (new["value"] == old["value"]) & (new["index"] < old["index"])
        wins = getattr(np, op.ufunc)(new["value"], old["value"]) | ties
        old[wins] = new[wins]

    return apply
