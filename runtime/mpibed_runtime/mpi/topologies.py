"""Creates communicators with a Cartesian, graph or distributed-graph topology.

Ranks are never reordered, which MPI allows and Open MPI's default component does too.
"""

import math
from collections.abc import Sequence
from itertools import compress, islice
from struct import Struct
from typing import NamedTuple, cast

from mpibed_runtime.core.collectives import packed, unpacked, zeros
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED, ProcessGroup
from mpibed_runtime.core.info import Info
from mpibed_runtime.core.neighbours import Cartesian, DistGraph, Graph
from mpibed_runtime.core.op import reduction
from mpibed_runtime.core.request import ANY_SOURCE, wait_all
from mpibed_runtime.mca.step import step
from mpibed_runtime.mpi.communicators import create, dup
from mpibed_runtime.mpi.split import split

_PACKED_EDGE = Struct("3q")


class Edge(NamedTuple):
    source: int
    destination: int
    weight: int


def create_cart(comm: Communicator, dims: Sequence[int], periods: Sequence[bool]) -> Communicator | None:
    """MPI_Cart_create. Ranks beyond the grid get None."""
    if min(dims, default=1) < 1:
        raise MpiError(ErrorClass.DIMS, f"every extent of {list(dims)} must be at least 1")
    group = _first_ranks(comm, math.prod(dims))
    return create(comm, group, Cartesian(dims, periods, comm.rank) if comm.rank < group.size else None)


def cart_sub(comm: Communicator, remain: Sequence[bool]) -> Communicator:
    """MPI_Cart_sub: cut the grid into those of the dimensions that remain."""
    grid = comm.topology
    assert isinstance(grid, Cartesian)
    # The ranks of one sub-grid share the corner at which all its coordinates are 0. That is their color.
    corner = grid.rank_of([0 if stays else coord for stays, coord in zip(remain, grid.coords, strict=True)])
    part = cast(Communicator, split(comm, corner, comm.rank))
    part.topology = Cartesian([*compress(grid.dims, remain)], [*compress(grid.periods, remain)], part.rank)
    return part


def create_graph(comm: Communicator, index: Sequence[int], edges: Sequence[int]) -> Communicator | None:
    """MPI_Graph_create. Ranks beyond the graph get None."""
    group = _first_ranks(comm, len(index))
    if [0, *index] != sorted([0, *index]) or max(index, default=0) > len(edges):
        raise MpiError(ErrorClass.ARG, f"the index must rise from 0 to the number of edges, {len(edges)}")
    edges = edges[: max(index, default=0)]
    _check_ranks(edges, group.size)
    return create(comm, group, Graph(index, edges, comm.rank) if comm.rank < group.size else None)


def create_dist_graph_adjacent(comm: Communicator, graph: DistGraph, info: Info) -> Communicator:
    """MPI_Dist_graph_create_adjacent: each rank gives its own edges."""
    _check_ranks(graph.sources + graph.destinations, comm.size)
    _check_weights([*(graph.source_weights or ()), *(graph.destination_weights or ())])
    return dup(comm, info, graph)


def create_dist_graph(
    comm: Communicator,
    sources: Sequence[int],
    degrees: Sequence[int],
    destinations: Sequence[int],
    weights: Sequence[int] | None,
    info: Info,
) -> Communicator:
    """MPI_Dist_graph_create: any rank may give any edges. `weights` is None for an unweighted graph."""
    _check_ranks([*sources, *destinations], comm.size)
    if len(degrees) != len(sources) or min(degrees, default=0) < 0 or sum(degrees) != len(destinations):
        raise MpiError(ErrorClass.ARG, "each source needs a degree, and as many destinations as that says")
    _check_weights(weights or ())
    ends = zip(destinations, weights or [1] * len(destinations), strict=True)
    given = []
    for source, degree in zip(sources, degrees, strict=True):
        given += [Edge(source, destination, weight) for destination, weight in islice(ends, degree)]
    edges = _deliver_edges(comm, given)
    incoming = [edge for edge in edges if edge.destination == comm.rank]
    outgoing = [edge for edge in edges if edge.source == comm.rank]
    graph = DistGraph([edge.source for edge in incoming], [edge.destination for edge in outgoing])
    if weights is not None:
        graph.source_weights = [edge.weight for edge in incoming]
        graph.destination_weights = [edge.weight for edge in outgoing]
    return dup(comm, info, graph)


def mapped_rank(comm: Communicator, nodes: int) -> int:
    """MPI_Cart_map and MPI_Graph_map: give this rank's place among so many, or UNDEFINED."""
    return comm.rank if comm.rank < _first_ranks(comm, nodes).size else UNDEFINED


def _deliver_edges(comm: Communicator, given: Sequence[Edge]) -> list[Edge]:
    """Send each edge to both of its ends, and give the edges that start or end at this rank."""
    messages: dict[int, list[int]] = {}
    for edge in given:
        for end in {edge.source, edge.destination}:
            messages.setdefault(end, []).extend(edge)
    # Summing who sends to whom tells each rank how many messages to expect.
    expected = zeros(1)
    sends_to = packed(rank in messages for rank in range(comm.size))
    comm.coll.reduce_scatter_block(sends_to, expected, reduction("MPI_SUM", "MPI_LONG_LONG"))
    tag = edge_tag(comm)
    receives = [comm.pml.irecv(None, ANY_SOURCE, tag, comm) for _ in range(unpacked(expected)[0])]
    sends = [comm.pml.isend(packed(numbers), end, tag, comm) for end, numbers in messages.items()]
    wait_all(receives + sends)
    # Both ends of repeated edges must list them in the same order.
    receives.sort(key=lambda receive: receive.source)
    return [edge for receive in receives for edge in _edges_in(receive.data)]


def _edges_in(message: bytes) -> list[Edge]:
    """Read the whole edges of a message. Like Open MPI, this does not check that nothing is left over."""
    count = len(message) // _PACKED_EDGE.size
    return [Edge(*_PACKED_EDGE.unpack_from(message, index * _PACKED_EDGE.size)) for index in range(count)]


@step
def edge_tag(comm: Communicator) -> int:
    """Give the tag on which edges travel. They are received from any source, so nothing else may use it."""
    return comm.take_tag()


def _first_ranks(comm: Communicator, count: int) -> ProcessGroup:
    if count > comm.size:
        raise MpiError(
            ErrorClass.ARG, f"the topology has {count} ranks, and the communicator only {comm.size}"
        )
    return ProcessGroup(comm.group.members[: max(count, 0)])


def _check_ranks(ranks: Sequence[int], size: int) -> None:
    for rank in ranks:
        if not 0 <= rank < size:
            raise MpiError(ErrorClass.ARG, f"an edge names rank {rank}, but there are only {size}")


def _check_weights(weights: Sequence[int]) -> None:
    if (least := min(weights, default=0)) < 0:
        raise MpiError(ErrorClass.ARG, f"an edge has the negative weight {least}")
