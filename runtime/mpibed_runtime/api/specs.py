"""Buffer specifications, such as `[array, count, datatype]`, resolved to regions of packed bytes.

Components see only `BufferRegion.data`. Where a datatype is contiguous that is the program's own memory;
elsewhere it is a staging copy, filled by `load` and written back by `store`.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from mpibed_runtime.api.arguments import integers, is_scalar, one_or_each
from mpibed_runtime.api.buffer import NOWHERE, export
from mpibed_runtime.api.handle import Handle
from mpibed_runtime.api.memory import view_at
from mpibed_runtime.api.typecodes import BY_CODE, DatatypeObject, datatype_named, datatype_of_array
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.memory import address_of

_SEQUENCES = (list, tuple)


class BufferRegion:
    """`count` items of `datatype`, the first of them `offset` bytes into `memory`."""

    __slots__ = ("_memory", "_origin", "count", "data", "datatype")
    blocks = 1

    def __init__(self, memory: memoryview, offset: int, count: int, datatype: DatatypeObject) -> None:
        if count < 0:
            raise MpiError(ErrorClass.COUNT, f"count {count} is negative")
        typemap = datatype.usable()
        self.count, self.datatype = count, datatype
        self._memory: memoryview | None = None
        if typemap.dense and 0 <= offset <= (stop := offset + count * typemap.size) <= len(memory):
            self.data: memoryview = memory[offset:stop]
            return
        start, stop = typemap.layout.span(count)
        spanned = _reach(memory, offset + start, offset + stop, datatype)
        if typemap.layout.is_contiguous(count):
            self.data = spanned
        else:
            self._memory, self._origin = spanned, -start
            self.data = memoryview(bytearray(count * typemap.size))

    @property
    def address(self) -> int:
        """Where the first byte is in the program's memory."""
        return address_of(self.data if self._memory is None else self._memory)

    def load(self) -> memoryview:
        """Bring `data` up to date with the program's memory, and return it."""
        if self._memory is not None:
            self.data[:] = self.datatype.typemap.layout.pack(self._memory, self.count, self._origin)
        return self.data

    def store(self, nbytes: int | None = None) -> None:
        """Bring the program's memory up to date with `data`, or with its first `nbytes`."""
        if self._memory is not None:
            self.datatype.typemap.layout.unpack(self.data[:nbytes], self._memory, self._origin)

    def split(self, parts: int) -> list[BufferRegion]:
        """Divide the items into equal regions."""
        count, typemap = self.count // parts, self.datatype.typemap
        memory, origin = (
            (self.data, -typemap.true_lb) if self._memory is None else (self._memory, self._origin)
        )
        return [
            BufferRegion(memory, origin + part * count * typemap.extent, count, self.datatype)
            for part in range(parts)
        ]


class BlockedRegion(BufferRegion):
    """Several blocks of `count` items each, such as one for each peer. Its own `count` covers them all."""

    def __init__(
        self, memory: memoryview, offset: int, count: int, datatype: DatatypeObject, blocks: int
    ) -> None:
        super().__init__(memory, offset, count * blocks, datatype)
        self.blocks = blocks


def _reach(memory: memoryview, start: int, stop: int, datatype: DatatypeObject) -> memoryview:
    """Give the bytes from `start` to `stop`, which may lie outside `memory`.

    MPI allows that in three cases: `memory` is part of a larger array that holds the bytes, it is BOTTOM, or
    the datatype's displacements lead to other arrays. Anything else is an error here, and not a crash.
    """
    if start == stop or 0 <= start <= stop <= len(memory):
        return memory[start:stop]
    base = address_of(memory)
    owner = getattr(memory.obj, "base", None)
    whole = memory if owner is None else export(owner).view
    low = address_of(whole)
    inside = low <= base + start and base + stop <= low + len(whole)
    absolute = memory is NOWHERE and start > 0
    # Displacements in bytes may be differences between the addresses of separate arrays.
    linked = datatype.combiner in ("STRUCT", "HINDEXED", "HINDEXED_BLOCK") and base + start > 0
    if not (inside or absolute or linked):
        raise MpiError(
            ErrorClass.BUFFER, f"the message spans bytes {start} to {stop} of a buffer of {len(memory)}"
        )
    return view_at(base + start, stop - start, memory, memory.readonly)


def plain_bytes(spec: Any) -> memoryview | None:
    """Give the bytes of `array` or `[array, predefined datatype]`, and None for any other specification.

    This is the fast path. Whatever it cannot read is left to `_parse`, which also reports the errors.
    """
    try:
        if type(spec) not in _SEQUENCES:
            view = memoryview(spec)
            return view.cast("B") if view.format in BY_CODE else None
        memory, datatype = spec
        view, typemap = memoryview(memory).cast("B"), datatype._target.typemap
        return view if typemap.code and not len(view) % typemap.size else None
    except (TypeError, ValueError, AttributeError):
        return None


class _Spec(NamedTuple):
    memory: memoryview
    counts: Any
    displacements: Any
    datatype: DatatypeObject | None

    def usable(self) -> DatatypeObject:
        if self.datatype is None:
            raise MpiError(ErrorClass.TYPE, "the datatype of a buffer is null or was freed")
        return self.datatype

    def extent(self, purpose: str) -> int:
        if self.datatype is None or self.datatype.typemap.extent <= 0:
            raise ValueError(f"cannot {purpose}: the datatype is null, or its extent is not positive")
        return self.datatype.typemap.extent

    def items(self, offset: int = 0) -> int:
        """Count the items that fill the memory from `offset` on."""
        if not self.memory:
            return 0
        items, rest = divmod(len(self.memory) - offset, self.extent("infer the count"))
        if rest:
            raise ValueError(
                f"cannot infer the count: {len(self.memory)} bytes are not a whole number of items"
            )
        return items


def _parse(spec: Any, writable: bool, vector: bool) -> _Spec:
    counts = displacements = None
    named: Any = None
    if not isinstance(spec, _SEQUENCES):
        view, code, _ = export(spec, writable)
        return _Spec(view, None, None, datatype_of_array(code))
    match spec:
        case (memory, None | str() | Handle()):
            named = spec[1]
        case (memory, counts) | (memory, counts, _):  # `counts` may be a (counts, displacements) pair
            named = spec[2] if len(spec) == 3 else None
            # In a v collective a list of two is the counts of two peers, so only a tuple is the pair.
            if isinstance(counts, tuple if vector else _SEQUENCES) and len(counts) == 2:
                counts, displacements = counts
        case (memory, counts, displacements, named):
            pass
        case _:
            raise ValueError(f"a buffer specification has 2 to 4 items, not {len(spec)}")
    view, code, _ = export(memory, writable)
    return _Spec(
        view, counts, displacements, datatype_of_array(code) if named is None else datatype_named(named)
    )


def _locate(spec: _Spec, blocks: int) -> tuple[int, int]:
    """Return the offset in bytes, and the count of each of `blocks` equal blocks."""
    offset = 0
    if spec.displacements is not None and (displacement := operator.index(spec.displacements)):
        offset = displacement * spec.extent("apply a displacement")
        if not 0 <= offset <= len(spec.memory):
            raise ValueError(f"displacement {displacement} is outside a buffer of {len(spec.memory)} bytes")
    if spec.counts is None:
        count, rest = divmod(spec.items(offset), blocks or 1)
        if rest:
            raise ValueError(
                f"cannot infer the count: {spec.items(offset)} items do not make {blocks} equal blocks"
            )
    elif (count := operator.index(spec.counts)) < 0:
        raise ValueError(f"count {count} is negative")
    elif count and spec.memory is NOWHERE and spec.usable().typemap.true_lb == 0:
        raise ValueError(f"count is {count}, but there is no buffer")
    return offset, count


def region(spec: Any, writable: bool = False, blocks: int = 1) -> BufferRegion:
    """Resolve a specification. With `blocks`, its count is that of one block, and the region holds all."""
    if blocks == 1 and (data := plain_bytes(spec)) is not None and not (writable and data.readonly):
        datatype = spec[1]._target if type(spec) in _SEQUENCES else BY_CODE[memoryview(spec).format]
        return BufferRegion(data, 0, len(data) // datatype.typemap.size, datatype)
    parsed = _parse(spec, writable, vector=False)
    offset, count = _locate(parsed, blocks)
    if blocks == 1:
        return BufferRegion(parsed.memory, offset, count, parsed.usable())
    return BlockedRegion(parsed.memory, offset, count, parsed.usable(), blocks)


def datatype_in(spec: Any) -> DatatypeObject | None:
    return _parse(spec, False, vector=False).datatype


def receive_region(spec: Any) -> BufferRegion:
    """Resolve the buffer of a receive, whose count is only a limit and so may exceed the memory."""
    parsed = _parse(spec, True, vector=False)
    (offset, count), datatype = _locate(parsed, 1), parsed.usable()
    try:
        return BufferRegion(parsed.memory, offset, count, datatype)
    except MpiError:
        if not datatype.usable().dense:
            raise
    return BufferRegion(
        parsed.memory, offset, (len(parsed.memory) - offset) // datatype.typemap.size, datatype
    )


def vector_regions(spec: Any, writable: bool, peers: int) -> list[BufferRegion]:
    """Resolve `[array, counts, displacements, datatype]` to one region for each peer."""
    parsed = _parse(spec, writable, vector=True)
    counts, displacements = parsed.counts, parsed.displacements
    if counts is None:
        share, extra = divmod(parsed.items(), peers or 1)
        counts = [share + 1 if peer < extra else share for peer in range(peers)]
    counts = one_or_each(counts, peers, "counts")
    if displacements is None:
        displacements = [0, *accumulate(counts)][:peers]
    elif is_scalar(displacements):
        displacements = [peer * displacements for peer in range(peers)]
    datatype = parsed.usable()
    return [
        BufferRegion(parsed.memory, displacement * datatype.typemap.extent, count, datatype)
        for count, displacement in zip(counts, integers(displacements, peers, "displacements"), strict=True)
    ]


def typed_regions(spec: Sequence[Any], writable: bool, peers: int) -> list[BufferRegion]:
    """Resolve `[array, counts, displacements in bytes, datatypes]` to one region for each peer."""
    counts = displacements = None
    match spec:
        case (memory, named):
            pass
        case (memory, (counts, displacements), named) | (memory, counts, displacements, named):
            pass
        case _:
            raise ValueError("expected [buffer, counts, displacements, datatypes] or [buffer, datatypes]")
    view = export(memory, writable).view
    if view is NOWHERE and (counts is None or displacements is None):
        raise ValueError("BOTTOM needs both counts and displacements")
    datatypes = [_Spec(view, None, None, datatype_named(each)).usable() for each in named]
    if len(datatypes) != peers:
        raise ValueError(f"expected {peers} datatypes, got {len(datatypes)}")
    counts = integers([1] * peers if counts is None else counts, peers, "counts")
    if displacements is None:
        lengths = [count * each.typemap.extent for count, each in zip(counts, datatypes, strict=True)]
        displacements = [0, *accumulate(lengths)][:peers]
    placed = zip(integers(displacements, peers, "displacements"), counts, datatypes, strict=True)
    return [BufferRegion(view, *block) for block in placed]
