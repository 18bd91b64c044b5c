"""Process topologies: who a rank's neighbours are in a Cartesian grid or a graph.

Each kind gives `sources` and `destinations`, in the order that neighbourhood collectives use.
"""

import math
from collections.abc import Iterator, Sequence

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.request import PROC_NULL
from mpibed_runtime.mca.step import step


class Cartesian:
    """A grid in row-major order, seen from one rank."""

    def __init__(self, dims: Sequence[int], periods: Sequence[bool], rank: int) -> None:
        self.dims = list(dims)
        self.periods = [bool(period) for period in periods]
        self.coords = self.coords_of(rank)
        self.sources = [peer for axis in range(len(dims)) for peer in self.shift(axis, 1)]
        self.destinations = self.sources

    def coords_of(self, rank: int) -> list[int]:
        if not 0 <= rank < math.prod(self.dims):
            raise MpiError(ErrorClass.RANK, f"there is no rank {rank} in a grid of {self.dims}")
        coords = []
        for extent in reversed(self.dims):
            rank, coord = divmod(rank, extent)
            coords.append(coord)
        return coords[::-1]

    def rank_of(self, coords: Sequence[int]) -> int:
        """Return the rank at these coordinates, which wrap around along periodic axes."""
        if len(coords) != len(self.dims):
            raise MpiError(ErrorClass.ARG, f"a grid of {self.dims} needs {len(self.dims)} coordinates")
        rank = 0
        for coord, extent, periodic in zip(coords, self.dims, self.periods, strict=True):
            if not periodic and not 0 <= coord < extent:
                raise MpiError(ErrorClass.ARG, f"{list(coords)} lies outside a grid of {self.dims}")
            rank = rank * extent + coord % extent
        return rank

    def shift(self, axis: int, distance: int) -> tuple[int, int]:
        """Return the source and the destination of a shift; PROC_NULL lies beyond an edge."""
        if not 0 <= axis < len(self.dims):
            raise MpiError(ErrorClass.DIMS, f"there is no direction {axis} in a grid of {self.dims}")
        return self._along(axis, -distance), self._along(axis, distance)

    def _along(self, axis: int, distance: int) -> int:
        coords = self.coords.copy()
        coords[axis] += distance
        if self.periods[axis] or 0 <= coords[axis] < self.dims[axis]:
            return self.rank_of(coords)
        return PROC_NULL


class Graph:
    """A graph that every rank knows in full. `index[r]` is where rank r's part of `edges` ends."""

    def __init__(self, index: Sequence[int], edges: Sequence[int], rank: int) -> None:
        self.index = list(index)
        self.edges = list(edges)
        self.sources = self.destinations = self.neighbours_of(rank)

    def neighbours_of(self, rank: int) -> list[int]:
        if not 0 <= rank < len(self.index):
            raise MpiError(ErrorClass.RANK, f"there is no rank {rank} in a graph of {len(self.index)}")
        start = self.index[rank - 1] if rank else 0
        return self.edges[start : self.index[rank]]


class DistGraph:
    """One rank's own edges of a graph. The weights are None when the graph is unweighted."""

    def __init__(
        self,
        sources: Sequence[int],
        destinations: Sequence[int],
        source_weights: Sequence[int] | None = None,
        destination_weights: Sequence[int] | None = None,
    ) -> None:
        self.sources = list(sources)
        self.destinations = list(destinations)
        self.source_weights = source_weights
        self.destination_weights = destination_weights


Neighbours = Cartesian | Graph | DistGraph


def balanced_dims(nodes: int, dims: Sequence[int]) -> list[int]:
    """MPI_Dims_create: replace each 0 in `dims`, so that the grid has `nodes` ranks and is near a cube."""
    fixed = math.prod(extent for extent in dims if extent)
    free = [1] * list(dims).count(0)
    if nodes < 1 or min(dims, default=0) < 0 or nodes % fixed or (not free and fixed != nodes):
        raise MpiError(ErrorClass.DIMS, f"{nodes} ranks do not fill a grid of {list(dims)}")
    # Give each prime factor, largest first, to the dimension that is smallest so far.
    for factor in sorted(prime_factors(nodes // fixed), reverse=True):
        free[free.index(min(free))] *= factor
    free.sort()  # `pop` then hands out the largest first, as the standard asks
    return [extent or free.pop() for extent in dims]


@step
def prime_factors(number: int) -> Iterator[int]:
    factor = 2
    while factor * factor <= number:
        while number % factor == 0:
            number //= factor
            yield factor
        factor += 1
    if number > 1:
        yield number
