"""Datatypes, each with the type map that the standard gives it.

All the types of a trial are built on one `unit`: a predefined type, or a struct of several. So any two match
when they hold as many units. No type overlaps itself or its neighbours, and so each may receive.
Displacements keep the unit's alignment, since the padding of an extent is left to the implementation.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from mpibed.hunting.programs.choices import Illegal
from mpibed.hunting.programs.code import Argument, At, Layout, Out, Variable, ints
from mpibed.hunting.programs.elements import KIND_SIZES, PREDEFINED, Predefined
from mpibed.hunting.programs.trial import Block, Trial

_MOST_ELEMENTS = 400
_COLUMNS = 48
_EMPTY_ITEMS = 3
_DEFAULT = "MPI_DISTRIBUTE_DFLT_DARG"


@dataclass(frozen=True)
class Datatype:
    handle: Argument
    lb: int
    extent: int
    elements: tuple[tuple[int, int], ...]
    units: int
    capacity: float = math.inf  # how many items fit side by side

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.extent, self.elements)

    @cached_property
    def size(self) -> int:
        return sum(KIND_SIZES[kind] for _, kind in self.elements)

    @cached_property
    def alignment(self) -> int:
        return max(KIND_SIZES[kind] for _, kind in self.elements)

    @cached_property
    def true_bounds(self) -> tuple[int, int]:
        ends = [at + KIND_SIZES[kind] for at, kind in self.elements]
        return (min(self.elements)[0], max(ends)) if ends else (0, 0)

    def items(self, units: int) -> int:
        """Return the count for some units. Any count of an empty type holds none."""
        return units // self.units if self.units else _EMPTY_ITEMS

    def span(self, items: int, offset: int = 0) -> tuple[int, int]:
        """Return the range of bytes that some items touch."""
        if items > self.capacity:
            raise Illegal
        low, high = self.true_bounds
        last = max(items - 1, 0) * self.extent
        return offset + low + min(last, 0), offset + high + max(last, 0)

    def block(self, buffer: Variable, items: int, offset: int = 0) -> Block:
        return Block(buffer, offset, self.layout, items * len(self.elements))


def predefined(element: Predefined) -> Datatype:
    return Datatype(element.name, 0, element.extent, element.elements, 1)


BYTES = predefined(PREDEFINED["MPI_BYTE"])


def choose_element(trial: Trial, groups: Sequence[str] = (), name: str = "element") -> Predefined:
    names = trial.abilities.elements
    if groups:
        names = tuple(each for each in names if PREDEFINED[each].group in groups)
    element = PREDEFINED[trial.one(name, names)]
    if element.group == "logical":
        trial.program.operands = (0, 1)
    return element


def choose_unit(trial: Trial, groups: Sequence[str] = ()) -> Datatype:
    """Return a predefined type, or now and then a struct of two."""
    first = predefined(choose_element(trial, groups))
    if not trial.flag("struct of two", 5):
        return first
    second = predefined(choose_element(trial, groups, "second.element"))
    alignment = max(first.alignment, second.alignment)
    place = -(-first.extent // second.alignment) * second.alignment
    extent = -(-(place + second.extent) // alignment) * alignment
    arrays = (ints("lengths", (1, 1)), ints("places", (0, place), "MPI_Aint"))
    types = ints("types", (first.handle, second.handle), "MPI_Datatype")
    both = _create(trial, "MPI_Type_create_struct", 2, *arrays, types)
    elements = (*first.elements, *((place + at, kind) for at, kind in second.elements))
    return commit(
        trial, Datatype(_create(trial, "MPI_Type_create_resized", both, 0, extent), 0, extent, elements, 1)
    )


def choose_type(trial: Trial, name: str, unit: Datatype) -> Datatype:
    """Return a committed type of up to three constructors."""
    made = unit
    for depth in range(3):
        layer = _Layer(trial, f"{name}.{depth}.", made)
        constructor = layer.one("constructor", ("none",) * (8 + 16 * depth) + tuple(_CONSTRUCTORS))
        if constructor != "none":
            made = _CONSTRUCTORS[constructor](layer)
    tiling = trial.one(f"{name}.tiling", ("plain",) * 12 + ("interleaved", "downwards"))
    if tiling != "plain":
        layer = _Layer(trial, f"{name}.", made)
        made = layer.interleaved() if tiling == "interleaved" else layer.bounded(0, -made.extent)
    return made if made is unit else commit(trial, made)


def choose_pair(trial: Trial, unit: Datatype) -> tuple[Datatype, Datatype]:
    first = choose_type(trial, "first", unit)
    return first, choose_type(trial, "other", unit) if trial.one("two types", (0, 1, 1)) else first


def empty(trial: Trial, unit: Datatype) -> Datatype:
    return commit(trial, Datatype(_create(trial, "MPI_Type_contiguous", 0, unit.handle), 0, 0, (), 0))


def with_odd_extent(trial: Trial, unit: Datatype) -> Datatype:
    """Bounds that the user has set get no padding, in any type that is built on them."""
    return _Layer(trial, "", unit).bounded(0, unit.extent + 1)


def sliding(trial: Trial, unit: Datatype, width: int, stride: int, step: int, windows: int) -> Variable:
    """Return a committed type of vectors that start `step` units apart, and so may overlap."""
    window = _create(trial, "MPI_Type_vector", width, 1, stride, unit.handle)
    stepping = _create(trial, "MPI_Type_create_resized", window, 0, step * unit.extent)
    handle = _create(trial, "MPI_Type_contiguous", windows, stepping)
    trial.call("MPI_Type_commit", Out(handle))
    return handle


def absolute(trial: Trial, inner: Argument, buffer: Variable) -> Argument:
    """Return the same type at a buffer's address, for MPI_BOTTOM. Its extent stays."""
    address = ints("address", [At(buffer, as_address=True)], "MPI_Aint")
    handle = _create(trial, "MPI_Type_create_hindexed", 1, ints("lengths", [1]), address, inner)
    trial.call("MPI_Type_commit", Out(handle))
    return handle


def indexed(trial: Trial, runs: Sequence[tuple[int, int]], inner: Argument) -> Variable:
    """Return a committed type with these runs, each a start and a length."""
    lengths, starts = ints("lengths", (n for _, n in runs)), ints("starts", (at for at, _ in runs))
    handle = _create(trial, "MPI_Type_indexed", len(runs), lengths, starts, inner)
    trial.call("MPI_Type_commit", Out(handle))
    return handle


def commit(trial: Trial, datatype: Datatype) -> Datatype:
    assert isinstance(datatype.handle, Variable)
    trial.call("MPI_Type_commit", Out(datatype.handle))
    return datatype


def _create(trial: Trial, function: str, *arguments: Argument) -> Variable:
    handle = trial.program.make("type", "MPI_Datatype", function, *arguments)
    trial.program.free_later("MPI_Type_free", handle)
    return handle


class _Layer:
    """One constructor around a type."""

    def __init__(self, trial: Trial, prefix: str, inner: Datatype) -> None:
        self._trial, self._prefix, self._inner = trial, prefix, inner

    def one(self, name: str, options: Sequence[str]) -> str:
        return self._trial.one(self._prefix + name, options)

    def _number(self, name: str, *options: int) -> int:
        return self._trial.one(self._prefix + name, options)

    def _count(self) -> int:
        return self._number("count", 2, 1, 3, 4)

    def _length(self) -> int:
        return self._number("length", 1, 1, 2, 2, 3, 33)

    def _copies(self, offsets: Sequence[int], function: str, *arguments: Argument) -> Datatype:
        inner = self._inner
        if not 0 < len(offsets) * len(inner.elements) <= _MOST_ELEMENTS:
            raise Illegal
        elements = tuple((offset + at, kind) for offset in offsets for at, kind in inner.elements)
        lb, extent = min(offsets) + inner.lb, max(offsets) - min(offsets) + inner.extent
        return Datatype(
            _create(self._trial, function, *arguments), lb, extent, elements, inner.units * len(offsets)
        )

    def _blocks(self, starts: Sequence[int], lengths: Sequence[int]) -> list[int]:
        extent = self._inner.extent
        return [
            start + extent * each
            for start, length in zip(starts, lengths, strict=True)
            for each in range(length)
        ]

    def contiguous(self) -> Datatype:
        count = self._number("count", 2, 1, 3, 33)
        return self._copies(self._blocks([0], [count]), "MPI_Type_contiguous", count, self._inner.handle)

    def dup(self) -> Datatype:
        return self._copies([0], "MPI_Type_dup", self._inner.handle)

    def vector(self, in_bytes: bool = False) -> Datatype:
        count, length, inner = self._count(), self._length(), self._inner
        gap = self._number("gap", 1, 0, 3) * (inner.alignment if in_bytes else inner.extent)
        stride = (length * inner.extent + gap) * self._number("direction", 1, 1, 1, -1)
        offsets = self._blocks([stride * each for each in range(count)], [length] * count)
        if in_bytes:
            return self._copies(offsets, "MPI_Type_create_hvector", count, length, stride, inner.handle)
        return self._copies(offsets, "MPI_Type_vector", count, length, stride // inner.extent, inner.handle)

    def _scattered(self, grain: int, equal: bool) -> tuple[list[int], list[int]]:
        """Return the starts in bytes, which are multiples of `grain`, and the lengths of some blocks."""
        count, length = self._count(), self._length()
        lengths = [length] * count
        if not equal and count > 1:
            lengths[-1] = self._number("last length", length, length + 1, 0)
        place, gap = self._number("start", 0, 0, 1, -2, 40) * grain, self._number("gap", 1, 0, 3) * grain
        starts = []
        for each in lengths:
            starts.append(place)
            place += each * self._inner.extent + gap
        step = self._number("direction", 1, 1, -1)
        return starts[::step], lengths[::step]

    def indexed(self, in_bytes: bool = False, equal: bool = False) -> Datatype:
        inner = self._inner
        starts, lengths = self._scattered(inner.alignment if in_bytes else inner.extent, equal)
        places = (
            ints("places", starts, "MPI_Aint")
            if in_bytes
            else ints("starts", (at // inner.extent for at in starts))
        )
        name = f"{'h' * in_bytes}indexed{'_block' * equal}"
        function = "MPI_Type_indexed" if name == "indexed" else f"MPI_Type_create_{name}"
        length = lengths[0] if equal else ints("lengths", lengths)
        return self._copies(
            self._blocks(starts, lengths), function, len(starts), length, places, inner.handle
        )

    def struct(self) -> Datatype:
        starts, lengths = self._scattered(self._inner.alignment, equal=False)
        counts, types = list(lengths), [self._inner.handle] * len(starts)
        if lengths[0] and self._number("mixed", 0, 1):
            counts[0], types[0] = 1, _create(self._trial, "MPI_Type_contiguous", lengths[0], types[0])
        arrays = (
            ints("lengths", counts),
            ints("places", starts, "MPI_Aint"),
            ints("types", types, "MPI_Datatype"),
        )
        return self._copies(self._blocks(starts, lengths), "MPI_Type_create_struct", len(starts), *arrays)

    def resized(self) -> Datatype:
        inner = self._inner
        lb = inner.lb + self._number("shift", 0, -1, 1, -40) * inner.alignment
        return self.bounded(lb, inner.extent + self._number("padding", 1, 0, 3) * inner.alignment)

    def bounded(self, lb: int, extent: int) -> Datatype:
        handle = _create(self._trial, "MPI_Type_create_resized", self._inner.handle, lb, extent)
        return replace(self._inner, handle=handle, lb=lb, extent=extent)

    def interleaved(self) -> Datatype:
        """A column of a matrix, whose next item is the next column."""
        inner = self._inner
        column = self._copies([0, _COLUMNS * inner.extent], "MPI_Type_vector", 2, 1, _COLUMNS, inner.handle)
        return replace(
            _Layer(self._trial, self._prefix, column).bounded(inner.lb, inner.extent), capacity=_COLUMNS
        )

    def _array(
        self, sizes: list[int], taken: list[list[int]], function: str, *arguments: Argument
    ) -> Datatype:
        """`taken` has the indexes in each dimension."""
        inner = self._inner
        if inner.lb:  # the standard does not say which of two sets of bounds counts
            raise Illegal
        order = self.one("order", ("MPI_ORDER_C", "MPI_ORDER_FORTRAN"))
        if order == "MPI_ORDER_FORTRAN":
            sizes, taken = sizes[::-1], taken[::-1]
        strides = [math.prod(sizes[axis + 1 :]) * inner.extent for axis in range(len(sizes))]
        offsets = [sum(map(int.__mul__, index, strides)) for index in product(*taken)]
        made = self._copies(offsets, function, *arguments, order, inner.handle)
        return replace(made, lb=0, extent=math.prod(sizes) * inner.extent)

    def subarray(self) -> Datatype:
        axes = range(self._number("dimensions", 1, 2, 2, 3))
        lengths = [self._number(f"{axis}.length", 1, 2, 3) for axis in axes]
        starts = [self._number(f"{axis}.start", 0, 1) for axis in axes]
        sizes = [starts[axis] + lengths[axis] + self._number(f"{axis}.gap", 1, 0) for axis in axes]
        taken = [list(range(starts[axis], starts[axis] + lengths[axis])) for axis in axes]
        arrays = ints("sizes", sizes), ints("lengths", lengths), ints("starts", starts)
        return self._array(sizes, taken, "MPI_Type_create_subarray", len(axes), *arrays)

    def darray(self) -> Datatype:
        axes = range(self._number("dimensions", 1, 2))
        sizes = [self._number(f"{axis}.size", 2, 3, 5, 7) for axis in axes]
        grid = [self._number(f"{axis}.grid", 2, 1, 3) for axis in axes]
        own = [self._number(f"{axis}.own", *range(grid[axis])) for axis in axes]
        cycles = [self._number(f"{axis}.cycle", 0, 0, 1, 2) for axis in axes]
        blocks = [cycles[axis] or -(-sizes[axis] // grid[axis]) for axis in axes]
        taken = [
            [at for at in range(sizes[axis]) if at // blocks[axis] % grid[axis] == own[axis]] for axis in axes
        ]
        rank = sum(own[axis] * math.prod(grid[axis + 1 :]) for axis in axes)
        ways = ints("ways", ("MPI_DISTRIBUTE_CYCLIC" if each else "MPI_DISTRIBUTE_BLOCK" for each in cycles))
        arrays = (
            ints("sizes", sizes),
            ways,
            ints("blocks", (each or _DEFAULT for each in cycles)),
            ints("grid", grid),
        )
        return self._array(sizes, taken, "MPI_Type_create_darray", math.prod(grid), rank, len(axes), *arrays)


_CONSTRUCTORS: dict[str, Callable[[_Layer], Datatype]] = {
    "contiguous": _Layer.contiguous,
    "vector": _Layer.vector,
    "resized": _Layer.resized,
    "indexed_block": lambda layer: layer.indexed(equal=True),
    "indexed": _Layer.indexed,
    "hvector": lambda layer: layer.vector(in_bytes=True),
    "hindexed_block": lambda layer: layer.indexed(in_bytes=True, equal=True),
    "hindexed": lambda layer: layer.indexed(in_bytes=True),
    "struct": _Layer.struct,
    "dup": _Layer.dup,
    "subarray": _Layer.subarray,
    "darray": _Layer.darray,
}
