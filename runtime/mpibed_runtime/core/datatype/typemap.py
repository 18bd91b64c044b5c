"""The type map of a datatype, held as a tree so that building one costs nothing per item.

Bounds follow the MPI standard: the extent is rounded up to the strictest alignment, unless a
resized part has set the bounds, in which case only such parts count. MPI-1's markers each set one bound.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from mpibed_runtime.core.datatype.layout import ByteRuns


class Part(NamedTuple):
    """`repeats` copies of `datatype`, the first at `offset` and then one every `stride` bytes."""

    datatype: Typemap
    offset: int
    repeats: int
    stride: int

    def reach(self, low: int, high: int) -> tuple[int, int]:
        """Widen a pair of bounds of one copy to cover them all."""
        last = (self.repeats - 1) * self.stride
        return self.offset + low + min(last, 0), self.offset + high + max(last, 0)


def _cover(bounds: list[tuple[int, int]]) -> tuple[int, int]:
    if not bounds:
        return 0, 0
    lows, highs = zip(*bounds, strict=True)
    return min(lows), max(highs)


def _bounds(parts: list[Part]) -> tuple[int, int]:
    return _cover([part.reach(part.datatype.lb, part.datatype.ub) for part in parts])


class Typemap:
    """An immutable type map."""

    name = ""  # predefined types only, such as "MPI_INT"
    code = ""  # basic types only: the NumPy type character
    family = ""  # predefined types only: the group of types by which the standard allows reductions
    lb: int
    ub: int
    true_lb: int
    true_ub: int

    def __init__(self, parts: Iterable[Part] = (), bounds: tuple[int, int] | None = None) -> None:
        present = [part for part in parts if part.repeats]
        self.parts = filled = [part for part in present if part.datatype.size]
        self.size: int = sum([part.repeats * part.datatype.size for part in filled])
        self.alignment: int = max([part.datatype.alignment for part in filled], default=1)
        true_bounds = [part.reach(part.datatype.true_lb, part.datatype.true_ub) for part in filled]
        self.true_lb, self.true_ub = _cover(true_bounds)
        lowest = [part for part in present if part.datatype.sets_lb]
        highest = [part for part in present if part.datatype.sets_ub]
        self.sets_lb: bool = bool(bounds or lowest)
        self.sets_ub: bool = bool(bounds or highest)
        if bounds is None and (lowest or highest):
            bounds = _bounds(lowest or filled + highest)[0], _bounds(highest or filled + lowest)[1]
        self.lb, self.ub = bounds or _bounds(filled)
        if not self.sets_ub:
            padding = (self.lb - self.ub) % self.alignment
            self.ub += padding
        self.extent: int = self.ub - self.lb

    @classmethod
    def basic(cls, code: str, size: int, alignment: int) -> Typemap:
        """Make a leaf of the tree: one machine value."""
        self = cls()
        self.code, self.alignment = code, alignment
        self.size = self.extent = self.ub = self.true_ub = size
        return self

    @cached_property
    def element(self) -> Typemap | None:
        """The one predefined type that this is made of, as accumulate needs; None if there are several."""
        if self.name:
            return self
        elements = {part.datatype.element for part in self.parts}
        return elements.pop() if len(elements) == 1 else None

    @cached_property
    def dense(self) -> bool:
        """Whether any number of items lie packed, starting at the origin."""
        return self.true_lb == 0 and self.size == self.extent and len(self.layout.runs) == 1

    @cached_property
    def layout(self) -> ByteRuns:
        runs = [(0, self.size)] if self.code else []
        for part in self.parts:
            inner = part.datatype.layout.spaced(part.stride)
            for start, stop in inner.pieces(part.repeats, part.offset):
                # Join a run to the one before it, if that one's offset plus length is where this starts.
                if runs and sum(runs[-1]) == start:
                    start = runs.pop()[0]
                runs.append((start, stop - start))
        return ByteRuns(tuple(runs), self.size, self.extent, self.true_lb, self.true_ub)

    @cached_property
    def signature(self) -> list[tuple[Typemap, int]]:
        """The basic types of one item in order, each with how often it repeats."""
        if self.code:
            return [(self, 1)]
        return [run for part in self.parts for run in part.datatype.signature_of(part.repeats)]

    def signature_of(self, count: int) -> list[tuple[Typemap, int]]:
        """Give the signature of several items. Those of one basic type make a single run."""
        if len(self.signature) == 1:
            ((basic, repeats),) = self.signature
            return [(basic, repeats * count)]
        return self.signature * count

    def elements_in(self, nbytes: int) -> int | None:
        """Count the basic values in `nbytes` of packed data; None if it ends inside one."""
        items, rest = divmod(nbytes, self.size) if self.size else (0, nbytes)
        elements = items * sum(repeats for _, repeats in self.signature)
        for basic, repeats in self.signature:
            taken = min(repeats, rest // basic.size)
            elements, rest = elements + taken, rest - taken * basic.size
            if taken < repeats:
                break
        return None if rest else elements

    def bytes_in(self, elements: int) -> int:
        """Return the packed size of the first `elements` basic values."""
        items, rest = divmod(elements, sum(repeats for _, repeats in self.signature) or 1)
        nbytes = items * self.size
        for basic, repeats in self.signature:
            taken = min(repeats, rest)
            nbytes, rest = nbytes + taken * basic.size, rest - taken
        return nbytes
