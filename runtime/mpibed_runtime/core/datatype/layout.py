"""Where a datatype's bytes lie in memory, and copying between there and packed form.

A `Layout` is plain data, so a one-sided call can pickle it for its target. `origin` is the index in
`memory` of the first item's displacement zero. Callers check `span` against their memory first.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Beyond this many runs, and while runs are this short, one NumPy gather beats a slice per run.
_MANY_RUNS = 256
_SHORT_RUN = 64


class Layout(NamedTuple):
    runs: tuple[tuple[int, int], ...]  # (offset, length) within one item, in type map order
    size: int  # packed bytes per item
    extent: int  # distance between items
    true_lb: int
    true_ub: int

    def is_contiguous(self, count: int) -> bool:
        """Tell whether `count` items are packed as they lie: `span` then holds exactly their bytes."""
        return not (count and self.size) or (len(self.runs) == 1 and (count == 1 or self.size == self.extent))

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
            return self._bytes_of(memory)[self._index(count, origin)].data
        return memoryview(bytearray().join([memory[a:b] for a, b in self.pieces(count, origin)]))

    def unpack(self, data: memoryview, memory: memoryview, origin: int = 0) -> None:
        """Spread `data` over as many items as it fills, the last perhaps in part."""
        if not data:
            return
        count = -(-len(data) // self.size)
        if self._is_scattered(count):
            self._bytes_of(memory)[self._index(count, origin)[: len(data)]] = self._bytes_of(data)
            return
        position = 0
        for start, stop in self.pieces(count, origin):
            piece = data[position : position + stop - start]
            memory[start : start + len(piece)] = piece
            position += len(piece)

    def _is_scattered(self, count: int) -> bool:
        runs = len(self.runs)
        return count * runs > _MANY_RUNS and self.size < _SHORT_RUN * runs and not self.is_contiguous(count)

    @staticmethod
    def _bytes_of(memory: memoryview) -> NDArray[np.uint8]:
        import numpy as np

        return np.frombuffer(memory, np.uint8)

    def _index(self, count: int, origin: int) -> NDArray[np.intp]:
        """Return the index in memory of each packed byte."""
        import numpy as np

        offsets, lengths = np.array(self.runs, np.intp).T
        item = np.repeat(offsets - (np.cumsum(lengths) - lengths), lengths) + np.arange(self.size)
        index: NDArray[np.intp] = np.add.outer(origin + self.extent * np.arange(count), item).ravel()
        return index
