"""File views: which bytes of a file a rank sees.

The filetype is tiled over the file from the displacement on. A *position* counts bytes of the data that is
seen that way, and an *offset* counts bytes of the file itself.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from mpibed_runtime.core.datatype import BYTE, Typemap
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.mca.step import step

Extent = tuple[int, int]  # an offset and a length


class View:
    def __init__(self, displacement: int = 0, etype: Typemap = BYTE, filetype: Typemap = BYTE) -> None:
        _check_types(etype, filetype)
        self.displacement = displacement
        self.unit = etype.size
        self._tile = filetype.layout
        self._positions = [0, *accumulate(length for _, length in self._tile.runs)]  # of each run in a tile

    @property
    def is_empty(self) -> bool:
        return not self._tile.size

    def offset_of(self, position: int) -> int:
        return 0 if self.is_empty else next(self.extents(position, 1))[0]

    def extents(self, position: int, nbytes: int) -> Iterator[Extent]:
        """Yield the stretches of the file that hold `nbytes` of data from `position` on."""
        tile = self._tile
        if nbytes and len(tile.runs) == 1 and tile.size == tile.extent:
            yield self.displacement + tile.true_lb + position, nbytes
            return
        runs = self._runs_from(position)
        while nbytes:
            offset, length = next(runs)
            yield offset, min(length, nbytes)
            nbytes -= min(length, nbytes)

    @step
    def end_of(self, file_size: int) -> int:
        """Give the position of the first etype that starts past the end of the file."""
        extent, seen = self._tile.extent, 0
        if extent <= 0:
            return 0
        for offset, length in self._tile.runs:
            tiles, rest = divmod(max(file_size - self.displacement - offset, 0), extent)
            seen += tiles * length + min(rest, length)
        return seen + -seen % self.unit

    def _runs_from(self, position: int) -> Iterator[Extent]:
        runs, extent = self._tile.runs, self._tile.extent
        tiles, inside = divmod(position, self._tile.size)
        first = bisect_right(self._positions, inside) - 1
        origin, skipped = self.displacement + tiles * extent, inside - self._positions[first]
        while True:
            for index in range(first, len(runs)):
                offset, length = runs[index]
                yield origin + offset + skipped, length - skipped
                skipped = 0
            origin, first = origin + extent, 0


def _check_types(etype: Typemap, filetype: Typemap) -> None:
    for role, typemap in (("etype", etype), ("filetype", filetype)):
        if any(
            offset + length > following for (offset, length), (following, _) in pairwise(typemap.layout.runs)
        ):
            raise MpiError(ErrorClass.TYPE, f"the displacements of the {role} go backwards or overlap")
    if not etype.size or filetype.size % etype.size:
        raise MpiError(
            ErrorClass.ARG, f"a filetype of {filetype.size} bytes is not made of etypes of {etype.size}"
        )
    if filetype.true_lb < 0:
        raise MpiError(ErrorClass.IO, f"the filetype has the negative displacement {filetype.true_lb}")
