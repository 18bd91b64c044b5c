"""Where a datatype's bytes lie in memory, and copying between there and packed form.

`ByteRuns` is plain data, so a one-sided call can pickle it for its target. `origin` is the index in
`memory` of the first item's displacement zero. Callers check `span` against their memory first.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from math import gcd
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# With more runs than this, and shorter ones on average, one NumPy copy is faster than a slice for each run.
_MANY_RUNS = 256
_SHORT_RUN = 64
_WIDEST_WORD = 8


class ByteRuns:
    """`runs` has the offset and length of each stretch of one item, in type map order.

    An item packs into `size` bytes, and the next one lies `extent` bytes on.
    """

    def __init__(
        self, runs: tuple[tuple[int, int], ...], size: int, extent: int, true_lb: int, true_ub: int
    ) -> None:
        self.runs, self.size, self.extent = runs, size, extent
        self.true_lb, self.true_ub = true_lb, true_ub

    def __reduce__(self) -> tuple[Any, ...]:
        return ByteRuns, (self.runs, self.size, self.extent, self.true_lb, self.true_ub)

    def spaced(self, extent: int) -> ByteRuns:
        """Give the layout of the same items with another distance between them."""
        return ByteRuns(self.runs, self.size, extent, self.true_lb, self.true_ub)

    def is_contiguous(self, count: int) -> bool:
        """Tell whether `count` items are packed as they lie: `span` then holds exactly their bytes."""
        if not (count and self.size):
            return True
        return len(self.runs) == 1 and (count == 1 or self.size == self.extent)

    def span(self, count: int) -> tuple[int, int]:
        """Return the start and stop, relative to the origin, of the bytes that `count` items touch."""
        if not (count and self.size):
            return 0, 0
        last = (count - 1) * self.extent
        return self.true_lb + min(last, 0), self.true_ub + max(last, 0)

    def pieces(self, count: int, origin: int = 0) -> Iterator[tuple[int, int]]:
        """Yield the start and stop of each stretch of memory, in packed order."""
        if self.is_contiguous(count):
            start, stop = self.span(count)
            yield origin + start, origin + stop
            return
        for item in range(count):
            base = origin + item * self.extent
            for offset, length in self.runs:
                yield base + offset, base + offset + length

    def pack(self, memory: memoryview, count: int, origin: int = 0) -> memoryview:
        """Return a writable, packed copy of `count` items."""
        if self._is_scattered(count):
            return self._items(memory, count, origin)[:, self._columns].ravel().data.cast("B")
        return memoryview(bytearray().join([memory[a:b] for a, b in self.pieces(count, origin)]))

    def unpack(self, data: memoryview, memory: memoryview, origin: int = 0) -> None:
        """Spread `data` over as many items as it fills, the last perhaps in part."""
        if not data:
            return
        whole = len(data) // self.size
        if self._is_scattered(whole):
            import numpy as np

            items, nbytes = self._items(memory, whole, origin), whole * self.size
            items[:, self._columns] = np.frombuffer(data[:nbytes], items.dtype).reshape(whole, -1)
            data, origin = data[nbytes:], origin + whole * self.extent
        position = 0
        items_touched = (len(data) + self.size - 1) // self.size
        for start, stop in self.pieces(items_touched, origin):
            if position == len(data):
                break
            piece = data[position : position + stop - start]
            memory[start : start + len(piece)] = piece
            position += len(piece)

    def _is_scattered(self, count: int) -> bool:
        runs = len(self.runs)
        return count * runs > _MANY_RUNS and self.size < _SHORT_RUN * runs and not self.is_contiguous(count)

    def _items(self, memory: memoryview, count: int, origin: int) -> NDArray[Any]:
        """View memory as a row of words for each item, from its first byte to its last."""
        import numpy as np

        word = self._word
        shape = count, (self.true_ub - self.true_lb) // word
        return np.ndarray(shape, f"u{word}", memory, origin + self.true_lb, (self.extent, word))

    @cached_property
    def _word(self) -> int:
        """The widest integer, in bytes, in which every run can be copied."""
        return gcd(_WIDEST_WORD, *(gcd(offset - self.true_lb, length) for offset, length in self.runs))

    @cached_property
    def _columns(self) -> slice | NDArray[np.intp]:
        """The words of a row of `_items` that hold data, in packed order."""
        import numpy as np

        if len(self.runs) == 1:
            return slice(None)
        runs = np.array(self.runs, np.intp)
        offsets = (runs[:, 0] - self.true_lb) // self._word
        lengths = runs[:, 1] // self._word
        # A word's column is its index in the packed item, plus how far its run moved when it was packed.
        packed_offsets = np.cumsum(lengths) - lengths
        shifts: NDArray[np.intp] = np.repeat(offsets - packed_offsets, lengths)
        return shifts + np.arange(len(shifts))
