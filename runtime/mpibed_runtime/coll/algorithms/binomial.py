"""Algorithms over a binomial tree whose subtrees are runs of ranks.

They serve the components whose own algorithms are not modelled. All ranks of a job share one machine, so the
total number of messages and connections counts for more than the number of rounds. A tree needs the fewest.
"""

from functools import lru_cache, partial
from typing import NamedTuple

from mpibed_runtime.coll.algorithms import linear
from mpibed_runtime.coll.algorithms.buffers import copied, deliver, scratch, segments
from mpibed_runtime.coll.base.schedule import Algorithm, Channel, Schedule
from mpibed_runtime.core.collectives import NOTHING
from mpibed_runtime.core.op import Reduction


class Tree(NamedTuple):
    """One rank's place in the tree.

    Its subtree is `span` consecutive ranks, starting with itself. Child k is the rank 2**k above it.
    """

    parent: int | None
    children: list[int]
    span: int


@lru_cache(maxsize=256)
def tree_of(rank: int, size: int, root: int) -> Tree:
    distance = (rank - root) % size
    # The lowest set bit of the distance is both how far back the parent is and the most that a subtree holds.
    reach = distance & -distance if distance else size
    span = min(reach, size - distance)
    children = [(rank + (1 << level)) % size for level in range((span - 1).bit_length())]
    parent = (rank - reach) % size if distance else None
    return Tree(parent, children, span)


def barrier(channel: Channel) -> Schedule:
    parent, children, _ = tree_of(channel.rank, channel.size, 0)
    yield [channel.recv(NOTHING, child) for child in children]
    if parent is not None:
        yield (channel.send(NOTHING, parent),)
    yield from bcast(channel, NOTHING, 0)


def bcast(channel: Channel, data: memoryview, root: int) -> Schedule:
    parent, children, _ = tree_of(channel.rank, channel.size, root)
    if parent is not None:
        yield (channel.recv(data, parent),)
    if children:
        yield [channel.send(data, child) for child in reversed(children)]


def pipelined_bcast(channel: Channel, data: memoryview, root: int, *, segment_size: int) -> Schedule:
    """Pass each segment on as soon as it arrives."""
    parent, children, _ = tree_of(channel.rank, channel.size, root)
    parts = [data[segment] for segment in segments(len(data), segment_size)]
    arrivals = [() if parent is None else (channel.recv(part, parent),) for part in parts]
    sends = []
    for part, arrival in zip(parts, arrivals, strict=True):
        yield arrival
        sends += [channel.send(part, child) for child in children]
    yield sends


def reduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int) -> Schedule:
    # Only a tree rooted at rank 0 combines in rank order, which an operation that does not commute needs.
    top = root if op.commutative else 0
    parent, children, _ = tree_of(channel.rank, channel.size, top)
    total, spare = send, None
    for child in children:
        part = scratch(len(send)) if spare is None else spare
        yield (channel.recv(part, child),)
        op.apply(total, part)
        # The result is now in `part`. Receive the next child into the old total, unless that is the caller's.
        spare = None if total is send else total
        total = part
    if parent is not None:
        yield (channel.send(total, parent),)
    if channel.rank == top == root:
        deliver(total, recv)
    elif channel.rank == top:
        yield (channel.send(total, root),)
    elif channel.rank == root:
        yield (channel.recv(recv, top),)


def pipelined_reduce(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int, *, segment_size: int
) -> Schedule:
    for segment in segments(len(send), segment_size, op.itemsize):
        yield from reduce(channel, send[segment], recv[segment], op, root)


def allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    yield from reduce(channel, send, recv, op, 0)
    yield from bcast(channel, recv, 0)


def _subtrees(staged: memoryview, tree: Tree, block: int) -> list[tuple[memoryview, int]]:
    """Give each child with its part of the blocks of this rank's subtree."""
    parts = []
    for level, child in enumerate(tree.children):
        start = block * 2**level
        parts.append((staged[start : 2 * start], child))
    return parts


def gather(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    tree = tree_of(channel.rank, channel.size, root)
    block = len(recv) // channel.size if channel.rank == root else len(send)
    staged = scratch(block * tree.span)
    deliver(send, staged[:block])
    yield [channel.recv(part, child) for part, child in _subtrees(staged, tree, block)]
    if tree.parent is not None:
        yield (channel.send(staged, tree.parent),)
    else:
        # `staged` starts with the root's block and wraps around. Rotate it into rank order.
        from_root_on = len(staged) - root * block
        deliver(staged[:from_root_on], recv[root * block :])
        deliver(staged[from_root_on:], recv)


def scatter(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    tree = tree_of(channel.rank, channel.size, root)
    if tree.parent is None:
        block = len(send) // channel.size
        staged = copied(send[root * block :], send[: root * block])
    else:
        block = len(recv)
        staged = scratch(block * tree.span)
        yield (channel.recv(staged, tree.parent),)
    yield [channel.send(part, child) for part, child in _subtrees(staged, tree, block)]
    deliver(staged[:block], recv)


def allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    yield from gather(channel, send, recv, 0)
    yield from bcast(channel, recv, 0)


reduce_scatter = partial(linear.reduce_scatter, combine=reduce)

# Every operation on an intracommunicator: over the tree where that helps, and otherwise linear.
ALGORITHMS: dict[str, Algorithm] = linear.ALGORITHMS | {
    "allgather": allgather,
    "allgatherv": partial(linear.allgatherv, spread=bcast),
    "allreduce": allreduce,
    "barrier": barrier,
    "bcast": bcast,
    "reduce": reduce,
    "reduce_scatter": reduce_scatter,
    "reduce_scatter_block": linear.in_blocks(reduce_scatter),
}
