"""`MPI.Comm`, `MPI.Intracomm` and `MPI.Intercomm`: queries, and every way to make a communicator.

Open MPI never reorders the ranks of a topology, so `reorder` has no effect.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

from mpibed_runtime.api import attributes
from mpibed_runtime.api.arguments import c_int, flags, int_list, integers
from mpibed_runtime.api.collectives import BufferCollectives, forms
from mpibed_runtime.api.comm_object import MAX_TAG, CommObject
from mpibed_runtime.api.dynamic import DynamicProcesses
from mpibed_runtime.api.errhandler import Errhandler, HasErrhandler, initial_handler
from mpibed_runtime.api.exception import last_used_code
from mpibed_runtime.api.group import Group, core_group
from mpibed_runtime.api.handle import Handle, HasName
from mpibed_runtime.api.info import INFO_NULL, Info, core_info
from mpibed_runtime.api.object_collectives import Combine, ObjectCollectives
from mpibed_runtime.api.op import SUM
from mpibed_runtime.api.p2p import PointToPoint
from mpibed_runtime.api.request import Request
from mpibed_runtime.api.state import state
from mpibed_runtime.api.ulfm import FaultTolerance
from mpibed_runtime.core.group import UNDEFINED
from mpibed_runtime.core.neighbours import Cartesian, DistGraph, Graph
from mpibed_runtime.core.request import ANY_SOURCE, PROC_NULL
from mpibed_runtime.mpi import communicators, intercomm, split, topologies

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

CART, GRAPH, DIST_GRAPH = 1, 2, 3
UNWEIGHTED, WEIGHTS_EMPTY = 2, 3
DEFAULT_STRINGTAG = "org.mpi4py"


class Comm(
    PointToPoint,
    BufferCollectives,
    ObjectCollectives,
    FaultTolerance,
    attributes.HasAttributes[CommObject],
    HasErrhandler[CommObject],
    HasName[CommObject],
):
    _topology_classes: ClassVar[dict[type, type[Comm]]] = {}  # filled in by `topology`

    @classmethod
    def _class_for(cls, target: CommObject) -> type[Comm]:
        comm = target.core
        return Intercomm if comm.is_inter else cls._topology_classes.get(type(comm.topology), Intracomm)

    def _child(self, comm: Communicator | None, kind: type[Comm] | None = None) -> Any:
        """Wrap a communicator that was made from this one. A null one gets the class `kind`."""
        if comm is None:
            default = Intercomm if self._core.is_inter else Intracomm
            return (kind or default)._wrap(None)
        target = CommObject()
        target.core = comm
        target.errhandler = initial_handler(self._object.errhandler)
        return self._class_for(target)._wrap(target)

    def _duplicate(self, comm: Communicator) -> Self:
        copy = self._wrap(self._child(comm)._object)
        self._copy_attributes(copy._object)
        return copy

    def _predefined_attributes(self) -> Mapping[int, Any]:
        pmix = state.process.pmix
        return {
            attributes.TAG_UB: MAX_TAG,
            attributes.IO: ANY_SOURCE,
            attributes.WTIME_IS_GLOBAL: 0,
            attributes.APPNUM: pmix.app_index,
            attributes.LASTUSEDCODE: last_used_code(),
            attributes.UNIVERSE_SIZE: pmix.universe_size,
        }

    def Get_size(self) -> int:
        return self._core.size

    def Get_rank(self) -> int:
        return self._core.rank

    def Get_group(self) -> Group:
        return Group._of(self._core.group)

    def Is_inter(self) -> bool:
        return self._core.is_inter

    def Is_intra(self) -> bool:
        return not self._core.is_inter

    def Get_topology(self) -> int:
        kinds: dict[type, int] = {Cartesian: CART, Graph: GRAPH, DistGraph: DIST_GRAPH}
        return kinds.get(type(self._core.topology), UNDEFINED)

    def Compare(self, comm: Comm) -> int:
        return self._core.compare(Comm._checked(comm)._core)

    def Get_info(self) -> Info:
        return Info._of(self._core.hints.public())

    def Set_info(self, info: Info) -> None:
        self._core.hints.apply(Info._checked(info)._object.core)

    def Set_name(self, name: str) -> None:
        super().Set_name(name)
        self._core.name = self._object.name  # hang reports show it

    def Dup(self, info: Info | None = None) -> Self:
        return self._duplicate(communicators.dup(self._core, None if info is None else core_info(info)))

    def Idup(self, info: Info | None = None) -> tuple[Self, Request]:
        comm, request = communicators.idup(self._core, None if info is None else core_info(info))
        return self._duplicate(comm), Request._of(request, self)

    def Create(self, group: Group) -> Any:
        return self._child(communicators.create(self._core, core_group(group)))

    def Split(self, color: int = 0, key: int = 0) -> Any:
        return self._child(split.split(self._core, c_int(color), c_int(key)))

    def Split_type(self, split_type: int, key: int = 0, info: Info = INFO_NULL) -> Any:
        return self._child(split.split_type(self._core, c_int(split_type), c_int(key), core_info(info)))

    def Free(self) -> None:
        target = self._freeable()
        self._delete_attributes()
        target.own_buffer.flush().wait()
        for comm in filter(None, (target.private, target.core)):
            communicators.free(comm)
        if self._release() is state.parent:
            state.parent = None

    def Disconnect(self) -> None:
        self._freeable().core.coll.barrier()
        self.Free()

    @classmethod
    def Get_parent(cls) -> Intercomm:
        _PARENT._target = state.parent
        return _PARENT

    @classmethod
    def Join(cls, fd: int) -> Any:
        from mpibed_runtime.mpi.dynamic import join

        return _adopt(join(state.running().self_, c_int(fd)), INFO_NULL, None)

    def Abort(self, errorcode: int = 0) -> NoReturn:
        state.process.pmix.abort(c_int(errorcode))

    Clone = Dup_with_info = Dup
    Idup_with_info = Idup
    size = property(Get_size)
    rank = property(Get_rank)
    group = property(Get_group)
    info = property(Get_info, Set_info)
    name = property(HasName.Get_name, Set_name)
    is_inter = property(Is_inter)
    is_intra = property(Is_intra)
    topology = property(Get_topology)
    is_topo = property(lambda self: self._core.topology is not None)


COMM_NULL = Comm._predefine("COMM_NULL")


def _graph_index(index: Sequence[int], edges: Sequence[int]) -> list[int]:
    """Accept the index with a leading zero too, as in compressed sparse rows."""
    ends = int_list(index)
    return ends[1:] if len(ends) > 1 and ends[0] == 0 and ends[-1] == len(edges) else ends


def _weights(weights: Any, edges: int) -> list[int] | None:
    if weights is None or weights is UNWEIGHTED:
        return None
    return integers(() if weights is WEIGHTS_EMPTY else weights, edges, "weights")


def _ranks(ranks: Sequence[int] | None) -> list[int]:
    return [] if ranks is None else int_list(ranks)


def _adopt(comm: Communicator, info: Info, errhandler: Errhandler | None) -> Any:
    """Wrap a communicator that was made from groups, and not from another communicator."""
    new = COMM_WORLD._child(comm)
    comm.hints.apply(core_info(info))
    if errhandler:
        new.Set_errhandler(errhandler)
    return new


class Intracomm(Comm, DynamicProcesses):
    @classmethod
    def _admits(cls, target: CommObject) -> bool:
        return target.constant is not None or not target.core.is_inter

    def Create_group(self, group: Group, tag: int = 0) -> Any:
        _, tag, comm = self._to(PROC_NULL, tag)  # checks only the tag
        return self._child(communicators.create_group(comm, core_group(group), tag))

    @classmethod
    def Create_from_group(
        cls,
        group: Group,
        stringtag: str = DEFAULT_STRINGTAG,
        info: Info = INFO_NULL,
        errhandler: Errhandler | None = None,
    ) -> Any:
        comm = communicators.from_group(state.running(), core_group(group), stringtag)
        return _adopt(comm, info, errhandler) if comm else cls()

    def Create_intercomm(self, local_leader: int, peer_comm: Comm, remote_leader: int, tag: int = 0) -> Any:
        _, tag, comm = self._to(PROC_NULL, tag)  # checks only the tag
        bridge = peer_comm._core if Comm._checked(peer_comm) else None
        inter = intercomm.create_intercomm(comm, c_int(local_leader), bridge, c_int(remote_leader), tag)
        return self._child(inter)

    def Create_cart(self, dims: Sequence[int], periods: Any = None, reorder: bool = False) -> Any:
        grid = topologies.create_cart(self._core, int_list(dims), flags(periods, len(dims)))
        return self._child(grid, self._topology_classes[Cartesian])

    def Create_graph(self, index: Sequence[int], edges: Sequence[int], reorder: bool = False) -> Any:
        graph = topologies.create_graph(self._core, _graph_index(index, edges), int_list(edges))
        return self._child(graph, self._topology_classes[Graph])

    def Create_dist_graph_adjacent(
        self,
        sources: Sequence[int] | None,
        destinations: Sequence[int] | None,
        sourceweights: Any = None,
        destweights: Any = None,
        info: Info = INFO_NULL,
        reorder: bool = False,
    ) -> Any:
        into, out = _ranks(sources), _ranks(destinations)
        graph = DistGraph(into, out, _weights(sourceweights, len(into)), _weights(destweights, len(out)))
        return self._child(topologies.create_dist_graph_adjacent(self._core, graph, core_info(info)))

    def Create_dist_graph(
        self,
        sources: Sequence[int],
        degrees: Sequence[int],
        destinations: Sequence[int],
        weights: Any = None,
        info: Info = INFO_NULL,
        reorder: bool = False,
    ) -> Any:
        targets = _ranks(destinations)
        edge_weights = _weights(weights, len(targets))
        graph = topologies.create_dist_graph(
            self._core, _ranks(sources), _ranks(degrees), targets, edge_weights, core_info(info)
        )
        return self._child(graph)

    def Cart_map(self, dims: Sequence[int], periods: Any = None) -> int:
        return topologies.mapped_rank(self._core, prod(dims))

    def Graph_map(self, index: Sequence[int], edges: Sequence[int]) -> int:
        return topologies.mapped_rank(self._core, len(_graph_index(index, edges)))

    Scan, Iscan, Scan_init = forms("scan")
    Exscan, Iexscan, Exscan_init = forms("exscan")

    def scan(self, sendobj: Any, op: Combine = SUM) -> Any:
        return self._prefix(sendobj, op, inclusive=True)

    def exscan(self, sendobj: Any, op: Combine = SUM) -> Any:
        return self._prefix(sendobj, op, inclusive=False)


class Intercomm(Comm):
    @classmethod
    def _admits(cls, target: CommObject) -> bool:
        return target.core.is_inter

    @classmethod
    def Create_from_groups(
        cls,
        local_group: Group,
        local_leader: int,
        remote_group: Group,
        remote_leader: int,
        stringtag: str = DEFAULT_STRINGTAG,
        info: Info = INFO_NULL,
        errhandler: Errhandler | None = None,
    ) -> Any:
        local, remote = core_group(local_group), core_group(remote_group)
        comm = intercomm.from_groups(
            state.running(), local, c_int(local_leader), remote, c_int(remote_leader), stringtag
        )
        return _adopt(comm, info, errhandler) if comm else cls()

    def Get_remote_group(self) -> Group:
        remote = self._core.remote_group
        assert remote is not None
        return Group._of(remote)

    def Get_remote_size(self) -> int:
        return len(self._core.peers)

    def Merge(self, high: bool = False) -> Any:
        return self._child(intercomm.merge(self._core, high))

    remote_group = property(Get_remote_group)
    remote_size = property(Get_remote_size)


_PARENT = Intercomm()  # as in mpi4py, every call of Get_parent returns this one handle
COMM_WORLD = Intracomm._predefine("COMM_WORLD", CommObject())
COMM_SELF = Handle._fallback = Intracomm._predefine("COMM_SELF", CommObject())
