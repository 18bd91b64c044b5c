"""HAN's algorithms. Each node's leader is the rank with the same place there as the root has.

The pipelines overlap the levels: while one segment crosses between nodes, the next moves within them.
"""

from collections.abc import Sequence

from mpibed_runtime.coll.algorithms.buffers import blocks, copied, deliver, scratch
from mpibed_runtime.coll.han.levels import Levels, RanksByNode
from mpibed_runtime.core.collectives import NOTHING, Views
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.op import Reduction
from mpibed_runtime.core.request import COMPLETED, Request
from mpibed_runtime.mca.step import step

Segments = Sequence[slice]
Place = tuple[int, int]  # a rank's ranks in `low` and in `up`


def barrier(levels: Levels) -> None:
    low, up = levels
    low.coll.barrier()
    if low.rank == 0:
        up.coll.barrier()
    low.coll.barrier()


def bcast(levels: Levels, data: memoryview, root: Place, segments: Segments) -> None:
    low, up = levels
    low_root, up_root = root

    def cross(index: int) -> Request:
        crosses = low.rank == low_root and index < len(segments)
        return up.coll.ibcast(data[segments[index]], up_root) if crosses else COMPLETED

    crossing = cross(0)
    for index, segment in enumerate(segments):
        crossing.wait()
        crossing = cross(index + 1)
        low.coll.bcast(data[segment], low_root)


def reduce(
    levels: Levels, send: memoryview, recv: memoryview, op: Reduction, root: Place, segments: Segments
) -> None:
    low, up = levels
    low_root, up_root = root
    leads = low.rank == low_root
    if (low.rank, up.rank) == root:
        total = recv
    elif leads:
        total = scratch(len(send))
    else:
        total = NOTHING
    crossing = COMPLETED
    for segment in segments:
        part = total[segment]
        low.coll.reduce(send[segment], part, op, low_root)
        crossing.wait()
        if leads:
            crossing = up.coll.ireduce(part, part, op, up_root)
    crossing.wait()


def allreduce(levels: Levels, sends: Views, recv: memoryview, op: Reduction, segments: Segments) -> None:
    """Take each segment through four stages: low reduce, up ireduce, up ibcast, low bcast."""
    low, up = levels
    parts = [recv[segment] for segment in segments]
    # At each tick, segment `tick` is in the first stage, and segment `tick - 3` in the last.
    for tick in range(len(parts) + 3):
        crossing = []
        if low.rank == 0 and 0 <= tick - 2 < len(parts):
            crossing.append(up.coll.ibcast(parts[tick - 2], 0))
        if low.rank == 0 and 0 <= tick - 1 < len(parts):
            crossing.append(up.coll.ireduce(parts[tick - 1], parts[tick - 1], op, 0))
        if tick < len(parts):
            low.coll.reduce(sends[tick], parts[tick], op, 0)
        if tick >= 3:
            low.coll.bcast(parts[tick - 3], 0)
        for request in crossing:
            request.wait()


def simple_allreduce(levels: Levels, send: memoryview, recv: memoryview, op: Reduction) -> None:
    low, up = levels
    low.coll.reduce(send, recv, op, 0)
    if low.rank == 0:
        up.coll.allreduce(recv, recv, op)
    low.coll.bcast(recv, 0)


def gather(levels: Levels, layout: RanksByNode, send: memoryview, recv: memoryview, root: Place) -> None:
    low, up = levels
    low_root, up_root = root
    is_root = (low.rank, up.rank) == root
    node = scratch(len(send) * low.size) if low.rank == low_root else NOTHING
    low.coll.gather(send, node, low_root)
    if low.rank == low_root:
        staged = scratch(len(node) * up.size) if is_root else NOTHING
        up.coll.gather(node, staged, up_root)
        if is_root:
            _into_rank_order(staged, recv, layout.order(low_root))


def allgather(levels: Levels, layout: RanksByNode, send: memoryview, recv: memoryview) -> None:
    low, up = levels
    node = scratch(len(send) * low.size) if low.rank == 0 else NOTHING
    low.coll.gather(send, node, 0)
    if low.rank == 0:
        staged = scratch(len(node) * up.size)
        up.coll.allgather(node, staged)
        _into_rank_order(staged, recv, layout.order(0))
    low.coll.bcast(recv, 0)


def scatter(levels: Levels, layout: RanksByNode, send: memoryview, recv: memoryview, root: Place) -> None:
    low, up = levels
    low_root, up_root = root
    staged = NOTHING
    if (low.rank, up.rank) == root:
        by_rank = blocks(send, low.size * up.size)
        staged = copied(*(by_rank[rank] for rank in layout.order(low_root)))
    node = NOTHING
    if low.rank == low_root:
        # Away from the root, only the receive buffer says how large a block is.
        node = scratch(len(staged) // up.size if staged else len(recv) * low.size)
        up.coll.scatter(staged, node, up_root)
    scatter_within_node(layout.comm, low, node, recv, low_root)


@step
def scatter_within_node(
    comm: Communicator, low: Communicator, node: memoryview, recv: memoryview, leader: int
) -> None:
    """Finish a scatter on `comm`: the leader hands out `node`, which holds a block for each rank of `low`."""
    low.coll.scatter(node, recv, leader)


def _into_rank_order(staged: memoryview, recv: memoryview, order: list[int]) -> None:
    by_rank = blocks(recv, len(order))
    for block, rank in zip(blocks(staged, len(order)), order, strict=True):
        deliver(block, by_rank[rank])
