"""Communicators with a process topology, and their neighbourhood collectives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from mpibed_runtime.api.arguments import c_int, flags, int_list, is_scalar
from mpibed_runtime.api.collective_plans import degrees
from mpibed_runtime.api.collectives import forms
from mpibed_runtime.api.comm import Comm, Intracomm
from mpibed_runtime.api.comm_object import CommObject
from mpibed_runtime.api.object_collectives import pickled, pickled_each, room_for, sizes_of
from mpibed_runtime.api.pickling import unpickle
from mpibed_runtime.coll.algorithms.buffers import blocks
from mpibed_runtime.core.collectives import zeros
from mpibed_runtime.core.neighbours import Cartesian, DistGraph, Graph, balanced_dims
from mpibed_runtime.mpi import topologies


class Topocomm(Intracomm):
    _topology_kinds: ClassVar[tuple[type, ...]] = (Cartesian, Graph, DistGraph)

    @classmethod
    def _admits(cls, target: CommObject) -> bool:
        return isinstance(target.core.topology, cls._topology_kinds)

    @property
    def _neighbours(self) -> Any:
        return self._core.topology

    Neighbor_allgather, Ineighbor_allgather, Neighbor_allgather_init = forms("neighbor_allgather")
    Neighbor_allgatherv, Ineighbor_allgatherv, Neighbor_allgatherv_init = forms("neighbor_allgatherv")
    Neighbor_alltoall, Ineighbor_alltoall, Neighbor_alltoall_init = forms("neighbor_alltoall")
    Neighbor_alltoallv, Ineighbor_alltoallv, Neighbor_alltoallv_init = forms("neighbor_alltoallv")
    Neighbor_alltoallw, Ineighbor_alltoallw, Neighbor_alltoallw_init = forms("neighbor_alltoallw")

    def neighbor_allgather(self, sendobj: Any) -> list[Any]:
        coll, data, sizes = self._core.coll, pickled(sendobj), zeros(self.indegree)
        with self._object.locks["neighbor_allgather"]:
            coll.neighbor_allgather(sizes_of(data), blocks(sizes, self.indegree))
            received = room_for(sizes)
            coll.neighbor_allgatherv(data, received)
        return list(map(unpickle, received))

    def neighbor_alltoall(self, sendobj: Sequence[Any] | None) -> list[Any]:
        coll, pickles, sizes = self._core.coll, pickled_each(sendobj, self.outdegree), zeros(self.indegree)
        with self._object.locks["neighbor_alltoall"]:
            coll.neighbor_alltoall(blocks(sizes_of(*pickles), len(pickles)), blocks(sizes, self.indegree))
            received = room_for(sizes)
            coll.neighbor_alltoallv(pickles, received)
        return list(map(unpickle, received))

    degrees = property(lambda self: degrees(self._core))
    indegree = property(lambda self: self.degrees[0])
    outdegree = property(lambda self: self.degrees[1])
    inedges = property(lambda self: list(self._neighbours.sources))
    outedges = property(lambda self: list(self._neighbours.destinations))
    inoutedges = property(lambda self: (self.inedges, self.outedges))


class Cartcomm(Topocomm):
    _topology_kinds = (Cartesian,)
    _neighbours: Cartesian

    def Get_dim(self) -> int:
        return len(self._neighbours.dims)

    def Get_topo(self) -> tuple[list[int], list[int], list[int]]:
        grid = self._neighbours
        return list(grid.dims), list(map(int, grid.periods)), list(grid.coords)

    def Get_cart_rank(self, coords: Sequence[int]) -> int:
        return self._neighbours.rank_of(int_list(coords))

    def Get_coords(self, rank: int) -> list[int]:
        return self._neighbours.coords_of(c_int(rank))

    def Shift(self, direction: int, disp: int) -> tuple[int, int]:
        return self._neighbours.shift(c_int(direction), c_int(disp))

    def Sub(self, remain_dims: Sequence[bool]) -> Any:
        return self._child(topologies.cart_sub(self._core, flags(remain_dims, self.dim)))

    dim = ndim = property(Get_dim)
    topo = property(Get_topo)
    dims = property(lambda self: self.topo[0])
    periods = property(lambda self: self.topo[1])
    coords = property(lambda self: self.topo[2])


class Graphcomm(Topocomm):
    _topology_kinds = (Graph,)
    _neighbours: Graph

    def Get_dims(self) -> tuple[int, int]:
        return len(self._neighbours.index), len(self._neighbours.edges)

    def Get_topo(self) -> tuple[list[int], list[int]]:
        return list(self._neighbours.index), list(self._neighbours.edges)

    def Get_neighbors_count(self, rank: int) -> int:
        return len(self._neighbours.neighbours_of(c_int(rank)))

    def Get_neighbors(self, rank: int) -> list[int]:
        return self._neighbours.neighbours_of(c_int(rank))

    dims = property(Get_dims)
    topo = property(Get_topo)
    nnodes = property(lambda self: self.dims[0])
    nedges = property(lambda self: self.dims[1])
    index = property(lambda self: self.topo[0])
    edges = property(lambda self: self.topo[1])
    neighbors = Topocomm.inedges
    nneighbors = Topocomm.indegree


class Distgraphcomm(Topocomm):
    _topology_kinds = (DistGraph,)
    _neighbours: DistGraph

    def Get_dist_neighbors_count(self) -> tuple[int, int, bool]:
        return self.indegree, self.outdegree, self._neighbours.source_weights is not None

    def Get_dist_neighbors(self) -> tuple[list[int], list[int], tuple[list[int], list[int]] | None]:
        into, out = self._neighbours.source_weights, self._neighbours.destination_weights
        return self.inedges, self.outedges, None if into is None else (list(into), list(out or ()))


Comm._topology_classes.update({Cartesian: Cartcomm, Graph: Graphcomm, DistGraph: Distgraphcomm})


def Compute_dims(nnodes: int, dims: Any) -> list[int]:
    """Balance a grid, given its number of dimensions, or its extents with 0 for those that are free."""
    return balanced_dims(c_int(nnodes), [0] * dims if is_scalar(dims) else int_list(dims))
