"""Turns the arguments of each collective method into those of its slot in the communicator's table.

Each function is named after its slot, and takes the parameters of mpi4py's method. It reads only the buffers
that mean something on this rank, and resolves IN_PLACE.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mpibed_runtime.api.arguments import c_int, integers
from mpibed_runtime.api.buffer import IN_PLACE
from mpibed_runtime.api.op import SUM, Op, check_alike, check_one_datatype
from mpibed_runtime.api.specs import BufferRegion, region, typed_regions, vector_regions
from mpibed_runtime.coll.algorithms.buffers import blocks
from mpibed_runtime.core.collectives import NOTHING, ROOT, allgathered
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.request import PROC_NULL
from mpibed_runtime.mca.step import step

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator as Comm
    from mpibed_runtime.core.op import Reduction


class Snapshot:
    """A copy of a region that is about to be overwritten, taken afresh at each start."""

    def __init__(self, source: BufferRegion) -> None:
        self._source, self.data = source, memoryview(bytearray(len(source.data)))

    def load(self) -> None:
        self.data[:] = self._source.load()


class CollectivePlan(NamedTuple):
    """The `arguments` of a slot, and the regions behind them.

    Both lists of regions are loaded before each start. The `written` ones are stored after it completes.
    """

    arguments: tuple[Any, ...]
    read: Sequence[BufferRegion | Snapshot] = ()
    written: Sequence[BufferRegion] = ()


def roles(comm: Comm, root: int) -> tuple[int, bool, bool]:
    """Check `root`, and give (root, is_root, has_block).

    `has_block` says whether this rank sends a block to the root or gets one from it. Only the root's own
    group of an intercommunicator does not.
    """
    root = c_int(root)
    if comm.is_inter and root in (ROOT, PROC_NULL):
        return root, root == ROOT, False
    if not 0 <= root < len(comm.peers):
        raise MpiError(ErrorClass.ROOT, f"root {root} is outside 0..{len(comm.peers) - 1}")
    return root, root == comm.rank and not comm.is_inter, True


def _in_place(buf: Any, comm: Comm, allowed: bool = True) -> bool:
    """IN_PLACE may stand alone, or first in a specification. Where it is allowed, None means the same."""
    if buf is None:
        return allowed and not comm.is_inter
    memory = buf[0] if type(buf) in (list, tuple) and buf else buf
    if memory is not IN_PLACE:
        return False
    if comm.is_inter or not allowed:
        raise MpiError(
            ErrorClass.ARG, "IN_PLACE is for intracommunicators, and where there is a root, for it alone"
        )
    return True


def _views(regions: Sequence[BufferRegion | Snapshot]) -> list[memoryview]:
    return [each.data for each in regions]


def _own_block(comm: Comm, data: memoryview) -> memoryview:
    size = len(data) // comm.size
    return data[comm.rank * size : (comm.rank + 1) * size]


def _single(
    comm: Comm, buf: Any, writable: bool, own: memoryview | None, has_block: bool = True
) -> tuple[memoryview, list[BufferRegion]]:
    """Resolve the side of a call that holds one block, and give its bytes and its regions.

    `own` is this rank's block within the other side, which IN_PLACE stands for. None forbids IN_PLACE.
    """
    if not has_block:
        return NOTHING, []
    if _in_place(buf, comm, own is not None):
        assert own is not None
        return own, []
    items = region(buf, writable)
    return items.data, [items]


def barrier(comm: Comm) -> CollectivePlan:
    return CollectivePlan(())


def bcast(comm: Comm, buf: Any, root: int = 0) -> CollectivePlan:
    root, is_root, has_block = roles(comm, root)
    if not (is_root or has_block):
        return CollectivePlan((NOTHING, root))
    items = region(buf, not is_root)
    return (
        CollectivePlan((items.data, root), [items])
        if is_root
        else CollectivePlan((items.data, root), (), [items])
    )


def gather(comm: Comm, sendbuf: Any, recvbuf: Any, root: int = 0) -> CollectivePlan:
    root, is_root, has_block = roles(comm, root)
    written = [region(recvbuf, True, len(comm.peers))] if is_root else []
    receive = written[0].data if is_root else NOTHING
    own = _own_block(comm, receive) if is_root else None
    send, read = _single(comm, sendbuf, False, own, has_block)
    return CollectivePlan((send, receive, root), read, written)


def scatter(comm: Comm, sendbuf: Any, recvbuf: Any, root: int = 0) -> CollectivePlan:
    root, is_root, has_block = roles(comm, root)
    read = [region(sendbuf, False, len(comm.peers))] if is_root else []
    send = read[0].data if is_root else NOTHING
    own = _spare(_own_block(comm, send)) if is_root else None
    receive, written = _single(comm, recvbuf, True, own, has_block)
    return CollectivePlan((send, receive, root), read, written)


def gatherv(comm: Comm, sendbuf: Any, recvbuf: Any, root: int = 0) -> CollectivePlan:
    root, is_root, has_block = roles(comm, root)
    written = vector_regions(recvbuf, True, len(comm.peers)) if is_root else []
    own = written[root].data if is_root and has_block else None
    send, read = _single(comm, sendbuf, False, own, has_block)
    return CollectivePlan((send, _views(written), root), read, written)


def scatterv(comm: Comm, sendbuf: Any, recvbuf: Any, root: int = 0) -> CollectivePlan:
    root, is_root, has_block = roles(comm, root)
    read = vector_regions(sendbuf, False, len(comm.peers)) if is_root else []
    own = _spare(read[root].data) if is_root and has_block else None
    receive, written = _single(comm, recvbuf, True, own, has_block)
    return CollectivePlan((_views(read), receive, root), read, written)


def _spare(block: memoryview) -> memoryview:
    """A scatter in place copies the root's block onto itself. If that is read-only, give a copy to write."""
    return memoryview(bytearray(block)) if block.readonly else block


def allgather(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    receive = region(recvbuf, True, len(comm.peers))
    send, read = _single(comm, sendbuf, False, _own_block(comm, receive.data))
    return CollectivePlan((send, receive.data), read, [receive])


def allgatherv(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    written = vector_regions(recvbuf, True, len(comm.peers))
    send, read = _single(comm, sendbuf, False, None if comm.is_inter else written[comm.rank].data)
    return CollectivePlan((send, _views(written)), read, written)


def alltoall(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    peers = len(comm.peers)
    send = None if _in_place(sendbuf, comm) else region(sendbuf, False, peers)
    receive = region(recvbuf, True, peers)
    source = send or Snapshot(receive)
    return CollectivePlan((source.data, receive.data), [source], [receive])


def _alltoall_by_peer(comm: Comm, sendbuf: Any, recvbuf: Any, resolve: Any) -> CollectivePlan:
    written = resolve(recvbuf, True, len(comm.peers))
    in_place = _in_place(sendbuf, comm)
    read = [Snapshot(each) for each in written] if in_place else resolve(sendbuf, False, len(comm.peers))
    return CollectivePlan((_views(read), _views(written)), read, written)


def alltoallv(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    return _alltoall_by_peer(comm, sendbuf, recvbuf, vector_regions)


def alltoallw(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    return _alltoall_by_peer(comm, sendbuf, recvbuf, typed_regions)


def _bind(op: Op, items: BufferRegion) -> Reduction:
    return Op._checked(op)._object.on(items.datatype)


def scan(comm: Comm, sendbuf: Any, recvbuf: Any, op: Op = SUM) -> CollectivePlan:
    receive = region(recvbuf, True)
    send = receive if _in_place(sendbuf, comm) else region(sendbuf)
    check_alike(send, receive)
    return CollectivePlan((send.data, receive.data, _bind(op, receive)), (send,), (receive,))


exscan = scan


def _refuse_alias(plan: CollectivePlan, least_count: int, error: ErrorClass) -> None:
    """MPI forbids one buffer as both arguments. Open MPI checks that in Reduce and Allreduce alone."""
    (send,), (receive,) = plan.read, plan.written
    if receive.count >= least_count and send is not receive and receive.data:
        assert isinstance(send, BufferRegion)
        if send.address == receive.address:
            raise MpiError(error, "the send buffer is the receive buffer; give IN_PLACE for the first")


def allreduce(comm: Comm, sendbuf: Any, recvbuf: Any, op: Op = SUM) -> CollectivePlan:
    plan = scan(comm, sendbuf, recvbuf, op)
    _refuse_alias(plan, 2, ErrorClass.BUFFER)
    return plan


@step
def check_root_buffers(plan: CollectivePlan) -> None:
    _refuse_alias(plan, 1, ErrorClass.ARG)


def reduce(comm: Comm, sendbuf: Any, recvbuf: Any, op: Op = SUM, root: int = 0) -> CollectivePlan:
    root, is_root, has_block = roles(comm, root)
    if is_root and has_block:
        plan = scan(comm, sendbuf, recvbuf, op)
        check_root_buffers(plan)
        return plan._replace(arguments=(*plan.arguments, root))
    if is_root:
        receive = region(recvbuf, True)
        return CollectivePlan((NOTHING, receive.data, _bind(op, receive), root), (), [receive])
    _in_place(sendbuf, comm, allowed=False)  # raises if a rank other than the root gave IN_PLACE
    send = region(sendbuf if has_block else None)
    return CollectivePlan((send.data, NOTHING, _bind(op if has_block else SUM, send), root), [send])


def reduce_scatter_block(comm: Comm, sendbuf: Any, recvbuf: Any, op: Op = SUM) -> CollectivePlan:
    if _in_place(sendbuf, comm):
        send = receive = region(recvbuf, True, comm.size)
        result = send.data[: len(send.data) // comm.size]
    else:
        send, receive = region(sendbuf, False, comm.size), region(recvbuf, True)
        check_alike(send, receive, comm.size)
        result = receive.data
    return CollectivePlan((send.data, result, _bind(op, send)), [send], [receive])


def reduce_scatter(
    comm: Comm, sendbuf: Any, recvbuf: Any, recvcounts: Sequence[int] | None = None, op: Op = SUM
) -> CollectivePlan:
    receive, in_place = region(recvbuf, True), _in_place(sendbuf, comm)
    send = receive if in_place else region(sendbuf)
    if recvcounts is None:
        if in_place:
            raise ValueError("IN_PLACE needs the receive counts")
        recvcounts = [count for (count,) in allgathered(comm.local or comm, [receive.count])]
    counts = integers(recvcounts, comm.size, "receive counts")
    check_one_datatype(send.datatype, receive.datatype)
    if send.count != sum(counts) or not (in_place or receive.count == counts[comm.rank]):
        raise ValueError(
            f"buffers of {send.count} and {receive.count} items do not fit the receive counts {counts}"
        )
    sizes = [count * send.datatype.typemap.size for count in counts]
    return CollectivePlan(
        (send.data, receive.data[: sizes[comm.rank]], sizes, _bind(op, send)), [send], [receive]
    )


def degrees(comm: Comm) -> tuple[int, int]:
    """Count the neighbours that this rank receives from, and those that it sends to."""
    assert comm.topology is not None
    return len(comm.topology.sources), len(comm.topology.destinations)


def neighbor_allgather(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    sources, _ = degrees(comm)
    send, receive = region(sendbuf), region(recvbuf, True, sources)
    return CollectivePlan((send.data, blocks(receive.data, sources)), [send], [receive])


def neighbor_allgatherv(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    send, written = region(sendbuf), vector_regions(recvbuf, True, degrees(comm)[0])
    return CollectivePlan((send.data, _views(written)), [send], written)


def neighbor_alltoall(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    sources, destinations = degrees(comm)
    send, receive = region(sendbuf, False, destinations), region(recvbuf, True, sources)
    return CollectivePlan((blocks(send.data, destinations), blocks(receive.data, sources)), [send], [receive])


def _alltoall_by_neighbour(comm: Comm, sendbuf: Any, recvbuf: Any, resolve: Any) -> CollectivePlan:
    sources, destinations = degrees(comm)
    read, written = resolve(sendbuf, False, destinations), resolve(recvbuf, True, sources)
    return CollectivePlan((_views(read), _views(written)), read, written)


def neighbor_alltoallv(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    return _alltoall_by_neighbour(comm, sendbuf, recvbuf, vector_regions)


def neighbor_alltoallw(comm: Comm, sendbuf: Any, recvbuf: Any) -> CollectivePlan:
    return _alltoall_by_neighbour(comm, sendbuf, recvbuf, typed_regions)
