"""Process topologies."""

from __future__ import annotations

from mpibed_runtime.api.comm import UNWEIGHTED, Comm, Intracomm
from mpibed_runtime.api.info import Info
from mpibed_runtime.api.topology import Cartcomm, Compute_dims, Distgraphcomm, Graphcomm
from mpibed_runtime.compiled.kinds import Array, Out, OutArray
from mpibed_runtime.compiled.pointers import set_each
from mpibed_runtime.compiled.table import call


@call
def Topo_test(comm: Comm, status: Out[int]) -> None:
    status.set(comm.Get_topology())


@call
def Dims_create(nnodes: int, ndims: int, dims: OutArray[int]) -> None:
    dims.write(Compute_dims(nnodes, dims.read(ndims)))


@call
def Cart_create(
    comm_old: Intracomm,
    ndims: int,
    dims: Array[int],
    periods: Array[bool],
    reorder: bool,
    comm_cart: Out[Comm],
) -> None:
    comm_cart.set(comm_old.Create_cart(dims.read(ndims), periods.read(ndims), reorder))


@call
def Cart_map(comm: Intracomm, ndims: int, dims: Array[int], periods: Array[bool], newrank: Out[int]) -> None:
    newrank.set(comm.Cart_map(dims.read(ndims), periods.read(ndims)))


@call
def Cartdim_get(comm: Cartcomm, ndims: Out[int]) -> None:
    ndims.set(comm.Get_dim())


@call
def Cart_get(
    comm: Cartcomm, maxdims: int, dims: OutArray[int], periods: OutArray[bool], coords: OutArray[int]
) -> None:
    extents, wraps, own = comm.Get_topo()
    dims.write(extents[:maxdims])
    periods.write(list(map(bool, wraps[:maxdims])))
    coords.write(own[:maxdims])


@call
def Cart_rank(comm: Cartcomm, coords: Array[int], rank: Out[int]) -> None:
    rank.set(comm.Get_cart_rank(coords.read(comm.Get_dim())))


@call
def Cart_coords(comm: Cartcomm, rank: int, maxdims: int, coords: OutArray[int]) -> None:
    coords.write(comm.Get_coords(rank)[:maxdims])


@call
def Cart_shift(comm: Cartcomm, direction: int, disp: int, rank_source: Out[int], rank_dest: Out[int]) -> None:
    set_each((rank_source, rank_dest), comm.Shift(direction, disp))


@call
def Cart_sub(comm: Cartcomm, remain_dims: Array[bool], newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Sub(remain_dims.read(comm.Get_dim())))


def _graph(nnodes: int, index: Array[int], edges: Array[int]) -> tuple[list[int], list[int]]:
    ends = index.read(nnodes)
    # The API drops a leading zero, as sparse rows have one. Add it, so that a first node with no edge stays.
    return [0, *ends] if ends else [], edges.read(ends[-1] if ends else 0)


@call
def Graph_create(
    comm_old: Intracomm,
    nnodes: int,
    index: Array[int],
    edges: Array[int],
    reorder: bool,
    comm_graph: Out[Comm],
) -> None:
    comm_graph.set(comm_old.Create_graph(*_graph(nnodes, index, edges), reorder))


@call
def Graph_map(comm: Intracomm, nnodes: int, index: Array[int], edges: Array[int], newrank: Out[int]) -> None:
    newrank.set(comm.Graph_map(*_graph(nnodes, index, edges)))


@call
def Graphdims_get(comm: Graphcomm, nnodes: Out[int], nedges: Out[int]) -> None:
    set_each((nnodes, nedges), comm.Get_dims())


@call
def Graph_get(
    comm: Graphcomm, maxindex: int, maxedges: int, index: OutArray[int], edges: OutArray[int]
) -> None:
    ends, neighbours = comm.Get_topo()
    index.write(ends[:maxindex])
    edges.write(neighbours[:maxedges])


@call
def Graph_neighbors_count(comm: Graphcomm, rank: int, nneighbors: Out[int]) -> None:
    nneighbors.set(comm.Get_neighbors_count(rank))


@call
def Graph_neighbors(comm: Graphcomm, rank: int, maxneighbors: int, neighbors: OutArray[int]) -> None:
    neighbors.write(comm.Get_neighbors(rank)[:maxneighbors])


def _weights(weights: Array[int], count: int) -> list[int] | None:
    return None if weights.address == UNWEIGHTED else weights.read(count)


@call
def Dist_graph_create_adjacent(
    comm_old: Intracomm,
    indegree: int,
    sources: Array[int],
    sourceweights: Array[int],
    outdegree: int,
    destinations: Array[int],
    destweights: Array[int],
    info: Info,
    reorder: bool,
    comm_dist_graph: Out[Comm],
) -> None:
    edges = sources.read(indegree), destinations.read(outdegree)
    weights = _weights(sourceweights, indegree), _weights(destweights, outdegree)
    comm_dist_graph.set(comm_old.Create_dist_graph_adjacent(*edges, *weights, info, reorder))


@call
def Dist_graph_create(
    comm_old: Intracomm,
    n: int,
    sources: Array[int],
    degrees: Array[int],
    destinations: Array[int],
    weights: Array[int],
    info: Info,
    reorder: bool,
    comm_dist_graph: Out[Comm],
) -> None:
    counts = degrees.read(n)
    edges = destinations.read(sum(counts)), _weights(weights, sum(counts))
    comm_dist_graph.set(comm_old.Create_dist_graph(sources.read(n), counts, *edges, info, reorder))


@call
def Dist_graph_neighbors_count(
    comm: Distgraphcomm, indegree: Out[int], outdegree: Out[int], weighted: Out[bool]
) -> None:
    into, out, has_weights = comm.Get_dist_neighbors_count()
    set_each((indegree, outdegree), (into, out))
    weighted.set(has_weights)


@call
def Dist_graph_neighbors(
    comm: Distgraphcomm,
    maxindegree: int,
    sources: OutArray[int],
    sourceweights: OutArray[int],
    maxoutdegree: int,
    destinations: OutArray[int],
    destweights: OutArray[int],
) -> None:
    into, out, weights = comm.Get_dist_neighbors()
    sources.write(into[:maxindegree])
    destinations.write(out[:maxoutdegree])
    if weights and sourceweights.address != UNWEIGHTED:
        sourceweights.write(weights[0][:maxindegree])
    if weights and destweights.address != UNWEIGHTED:
        destweights.write(weights[1][:maxoutdegree])
