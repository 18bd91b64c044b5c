"""Broadcasts and reductions that flow through a tree in segments. A segment size of 0 means one segment.

Of the reductions, only `in_order_reduce` is right for an operation that does not commute.
"""

from mpibed_runtime.coll.algorithms import binomial, trees
from mpibed_runtime.coll.algorithms.buffers import deliver, in_place, scratch, segments
from mpibed_runtime.coll.algorithms.trees import Place
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.op import Reduction


def _flow_down(channel: Channel, data: memoryview, place: Place, segment_size: int) -> Schedule:
    parent, children = place
    for segment in segments(len(data), segment_size):
        part = data[segment]
        if parent is not None:
            yield (channel.recv(part, parent),)
        yield [channel.send(part, child) for child in children]


def chain_bcast(channel: Channel, data: memoryview, root: int, *, segment_size: int, fanout: int) -> Schedule:
    return _flow_down(channel, data, trees.chains(channel.rank, channel.size, root, fanout), segment_size)


def pipeline_bcast(channel: Channel, data: memoryview, root: int, *, segment_size: int) -> Schedule:
    return _flow_down(channel, data, trees.chains(channel.rank, channel.size, root, 1), segment_size)


def binary_bcast(channel: Channel, data: memoryview, root: int, *, segment_size: int) -> Schedule:
    return _flow_down(channel, data, trees.binary(channel.rank, channel.size, root), segment_size)


def binomial_bcast(channel: Channel, data: memoryview, root: int, *, segment_size: int) -> Schedule:
    return _flow_down(channel, data, trees.binomial(channel.rank, channel.size, root), segment_size)


def knomial_bcast(
    channel: Channel, data: memoryview, root: int, *, segment_size: int, radix: int
) -> Schedule:
    return _flow_down(channel, data, trees.knomial(channel.rank, channel.size, root, radix), segment_size)


def split_binary_bcast(channel: Channel, data: memoryview, root: int, *, segment_size: int) -> Schedule:
    """Send one half down each side of a binary tree. Then neighbours from the two sides swap halves."""
    rank, size = channel.rank, channel.size
    if len(data) // 2 < max(segment_size, 1):
        yield from chain_bcast(channel, data, root, segment_size=segment_size, fanout=1)
        return
    middle = len(data) - len(data) // 2
    first, second = data[:middle], data[middle:]
    place = trees.binary(rank, size, root)
    if rank == root:
        sides = zip((first, second), place.children, strict=False)
        sends = [
            channel.send(half[cut], to) for half, to in sides for cut in segments(len(half), segment_size)
        ]
        if size % 2 == 0:  # the last rank has no neighbour on the other side
            sends.append(channel.send(second, (root - 1) % size))
        yield sends
        return
    on_left = (rank - root) % size % 2
    own, missing = (first, second) if on_left else (second, first)
    yield from _flow_down(channel, own, place, segment_size)
    neighbour = (rank + 1 if on_left else rank - 1) % size
    arrival = channel.recv(missing, neighbour)
    yield (arrival,) if neighbour == root else (arrival, channel.send(own, neighbour))


def _flow_up(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, place: Place, segment_size: int
) -> Schedule:
    """Put each child's result to the left of what this rank has so far. The top's result goes to `recv`."""
    parent, children = place
    cuts = segments(len(send), segment_size, op.itemsize)
    total = recv if parent is None else scratch(len(send)) if children else send
    # Where the order is free, the first child's result can arrive in `total`, which saves a copy.
    direct = children[:1] if op.commutative and not in_place(send, total) else []
    others = children[len(direct) :]
    if not direct:
        deliver(send, total)
    landing = scratch(cuts[0].stop if others else 0)
    for cut in cuts:
        part = total[cut]
        for child in direct:
            yield (channel.recv(part, child),)
            op.apply(send[cut], part)
        for child in others:
            theirs = landing[: len(part)]
            yield (channel.recv(theirs, child),)
            op.apply(theirs, part)
        if parent is not None:
            yield (channel.send(part, parent),)


def chain_reduce(
    channel: Channel,
    send: memoryview,
    recv: memoryview,
    op: Reduction,
    root: int,
    *,
    segment_size: int,
    fanout: int,
) -> Schedule:
    place = trees.chains(channel.rank, channel.size, root, fanout)
    return _flow_up(channel, send, recv, op, place, segment_size)


def pipeline_reduce(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int, *, segment_size: int
) -> Schedule:
    return _flow_up(channel, send, recv, op, trees.chains(channel.rank, channel.size, root, 1), segment_size)


def binary_reduce(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int, *, segment_size: int
) -> Schedule:
    return _flow_up(channel, send, recv, op, trees.binary(channel.rank, channel.size, root), segment_size)


def binomial_reduce(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int, *, segment_size: int
) -> Schedule:
    parent, children, _ = binomial.tree_of(channel.rank, channel.size, root)
    return _flow_up(channel, send, recv, op, Place(parent, children), segment_size)


def in_order_reduce(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int, *, segment_size: int
) -> Schedule:
    """Reduce in rank order at the last rank, which hands the result to the root."""
    rank, last = channel.rank, channel.size - 1
    total = scratch(len(send)) if rank == last != root else recv
    yield from _flow_up(channel, send, total, op, trees.in_order_binary(rank, channel.size), segment_size)
    if rank == last != root:
        yield (channel.send(total, root),)
    elif rank == root != last:
        yield (channel.recv(recv, last),)
