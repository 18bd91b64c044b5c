"""The slots of a communicator's collective table: `comm.coll.allreduce(send, recv, op)`.

Buffers are contiguous byte views. Where a buffer means nothing on this rank (`recv` away from the
root of a gather), pass `NOTHING`, or an empty list for a slot that takes one view per peer.

A call in place shows as overlapping buffers. `send` may be all of `recv` or this rank's block of it, and in
reduce_scatter `recv` may be the start of `send`. The alltoall and neighbourhood slots never get an overlap.

On an intercommunicator the peers are the remote group, and `root` is ROOT on the root, PROC_NULL on
the rest of its group, and the root's rank in the other group. Scans do not exist there.

Every slot has a nonblocking twin with an `i` in front, which takes the same arguments and returns a
request. A persistent collective has a third slot, such as `bcast_init`, with the same signature as the
nonblocking one. `comm.persistent` binds it to a tag, and each start of the request calls it again.

The functions at the end turn lists of integers into buffers and back, for the library's own exchanges.
"""

import struct
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.op import Reduction
    from mpibed_runtime.core.request import Request

ROOT = -4
NOTHING = memoryview(bytearray())

Views = Sequence[memoryview]
Slots = dict[str, Callable[..., Any]]


class Collectives:
    """Filled in by coll selection, slot by slot."""

    def __init__(self) -> None:
        #: What each enabled component provides, in enable order, whether or not a later one overwrote it.
        self.modules: dict[str, Slots] = {}

    barrier: Callable[[], None]
    ibarrier: "Callable[[], Request]"

    # (data, root)
    bcast: Callable[[memoryview, int], None]
    ibcast: "Callable[[memoryview, int], Request]"

    # (send, recv, root); the longer buffer holds one block per peer, all of one size
    gather: Callable[[memoryview, memoryview, int], None]
    igather: "Callable[[memoryview, memoryview, int], Request]"
    scatter: Callable[[memoryview, memoryview, int], None]
    iscatter: "Callable[[memoryview, memoryview, int], Request]"

    # (send, recvs, root) and (sends, recv, root)
    gatherv: Callable[[memoryview, Views, int], None]
    igatherv: "Callable[[memoryview, Views, int], Request]"
    scatterv: Callable[[Views, memoryview, int], None]
    iscatterv: "Callable[[Views, memoryview, int], Request]"

    # (send, recv)
    allgather: Callable[[memoryview, memoryview], None]
    iallgather: "Callable[[memoryview, memoryview], Request]"
    alltoall: Callable[[memoryview, memoryview], None]
    ialltoall: "Callable[[memoryview, memoryview], Request]"

    # (send, recvs)
    allgatherv: Callable[[memoryview, Views], None]
    iallgatherv: "Callable[[memoryview, Views], Request]"

    # (sends, recvs); `w` differs from `v` only in which component provides it
    alltoallv: Callable[[Views, Views], None]
    ialltoallv: "Callable[[Views, Views], Request]"
    alltoallw: Callable[[Views, Views], None]
    ialltoallw: "Callable[[Views, Views], Request]"

    # (send, recv, op, root)
    reduce: "Callable[[memoryview, memoryview, Reduction, int], None]"
    ireduce: "Callable[[memoryview, memoryview, Reduction, int], Request]"

    # (send, recv, op); exscan leaves rank 0's `recv` as it was
    allreduce: "Callable[[memoryview, memoryview, Reduction], None]"
    iallreduce: "Callable[[memoryview, memoryview, Reduction], Request]"
    reduce_scatter_block: "Callable[[memoryview, memoryview, Reduction], None]"
    ireduce_scatter_block: "Callable[[memoryview, memoryview, Reduction], Request]"
    scan: "Callable[[memoryview, memoryview, Reduction], None]"
    iscan: "Callable[[memoryview, memoryview, Reduction], Request]"
    exscan: "Callable[[memoryview, memoryview, Reduction], None]"
    iexscan: "Callable[[memoryview, memoryview, Reduction], Request]"

    # (send, recv, sizes, op); `sizes` has the bytes that each rank of the local group gets
    reduce_scatter: "Callable[[memoryview, memoryview, Sequence[int], Reduction], None]"
    ireduce_scatter: "Callable[[memoryview, memoryview, Sequence[int], Reduction], Request]"

    # (send, recvs), with one view for each of `comm.topology.sources`, PROC_NULL included
    neighbor_allgather: Callable[[memoryview, Views], None]
    ineighbor_allgather: "Callable[[memoryview, Views], Request]"
    neighbor_allgatherv: Callable[[memoryview, Views], None]
    ineighbor_allgatherv: "Callable[[memoryview, Views], Request]"

    # (sends, recvs), with one view for each of `comm.topology.destinations`, and of `sources`
    neighbor_alltoall: Callable[[Views, Views], None]
    ineighbor_alltoall: "Callable[[Views, Views], Request]"
    neighbor_alltoallv: Callable[[Views, Views], None]
    ineighbor_alltoallv: "Callable[[Views, Views], Request]"
    neighbor_alltoallw: Callable[[Views, Views], None]
    ineighbor_alltoallw: "Callable[[Views, Views], Request]"


_INTEGER_BYTES = 8


def packed(numbers: Iterable[int]) -> memoryview:
    return memoryview(array("q", numbers)).cast("B")


def zeros(count: int) -> memoryview:
    """Make room to receive so many integers."""
    return memoryview(bytearray(_INTEGER_BYTES * count))


def unpacked(data: memoryview) -> list[int]:
    return data.cast("q").tolist()


def rows(table: memoryview, width: int) -> Iterator[tuple[int, ...]]:
    """Read a buffer as rows of `width` integers."""
    return struct.iter_unpack(f"{width}q", table)


def allgathered(comm: "Communicator", numbers: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Give each peer's numbers, in rank order."""
    table = zeros(len(numbers) * len(comm.peers))
    comm.coll.allgather(packed(numbers), table)
    return rows(table, len(numbers))
