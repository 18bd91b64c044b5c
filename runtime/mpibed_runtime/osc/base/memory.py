"""The memory that a window exposes, and what one access does to it."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from mpibed_runtime.core.datatype import ByteRuns
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.op import NO_OP, REPLACE, reduction


class Flavor(IntEnum):
    CREATE = 1
    ALLOCATE = 2
    DYNAMIC = 3
    SHARED = 4


class WindowRegion(NamedTuple):
    """One rank's part of a window, as its peers know it."""

    address: int
    size: int
    disp_unit: int


class Access(NamedTuple):
    """A put, get, accumulate or compare-and-swap, without the origin's data.

    A put is REPLACE and a get is NO_OP with `fetch`. `offset` is in bytes, or in a dynamic window an address.
    """

    offset: int
    count: int  # type: ignore[assignment]
    layout: ByteRuns
    op: str
    fetch: bool = False
    atomic: bool = False
    element: str = "MPI_BYTE"
    compare: bytes | None = None

    def span(self) -> tuple[int, int]:
        start, stop = self.layout.span(self.count)
        return self.offset + start, self.offset + stop

    def perform(self, data: memoryview, memory: memoryview, base: int = 0) -> memoryview:
        """Act on the target's memory, which begins at the offset `base`. Return the old bytes if asked to."""
        origin = self.offset - base
        if self.op == REPLACE.name and not self.fetch:
            self.layout.unpack(data, memory, origin)
            return data[:0]
        old = self.layout.pack(memory, self.count, origin)
        comparison_holds = self.compare is None or self.compare == old
        if self.op != NO_OP.name and comparison_holds:
            new = memoryview(bytearray(old[: len(data)]))
            reduction(self.op, self.element).apply(data, new)
            self.layout.unpack(new, memory, origin)
        return old if self.fetch else old[:0]


class Exposed:
    """This rank's stretches of memory, by offset: one at 0, or those attached to a dynamic window."""

    def __init__(self) -> None:
        self._stretches: dict[int, memoryview] = {}

    def add(self, offset: int, memory: memoryview) -> None:
        for start, other in self._stretches.items():
            if offset < start + len(other) and start < offset + len(memory):
                raise MpiError(ErrorClass.RMA_ATTACH, "it overlaps memory that is attached already")
        self._stretches[offset] = memory

    def remove(self, offset: int) -> None:
        if self._stretches.pop(offset, None) is None:
            raise MpiError(ErrorClass.BASE, "this memory is not attached to the window")

    def perform(self, access: Access, data: memoryview) -> memoryview:
        start, stop = access.span()
        for offset, memory in self._stretches.items():
            if offset <= start and stop <= offset + len(memory):
                return access.perform(data, memory, offset)
        raise MpiError(ErrorClass.RMA_RANGE, f"the target has attached no memory at {start:#x} to {stop:#x}")
