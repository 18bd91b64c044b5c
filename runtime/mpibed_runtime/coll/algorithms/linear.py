"""Algorithms in which a rank talks to each peer directly. On one rank they only copy."""

from collections.abc import Sequence

from mpibed_runtime.coll.algorithms.buffers import blocks, copied, cut, deliver, in_place, scratch
from mpibed_runtime.coll.base.schedule import Algorithm, Channel, Schedule
from mpibed_runtime.core.collectives import NOTHING, Views
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.neighbours import Cartesian, Neighbours
from mpibed_runtime.core.op import Reduction
from mpibed_runtime.mca.step import step


def _others(channel: Channel) -> list[int]:
    """List the peers, starting after this rank, so that the ranks do not all turn to rank 0 first."""
    return [*range(channel.rank + 1, channel.size), *range(channel.rank)]


def barrier(channel: Channel) -> Schedule:
    if channel.rank == 0:
        yield [channel.recv(NOTHING, peer) for peer in _others(channel)]
    else:
        yield (channel.send(NOTHING, 0),)
    yield from bcast(channel, NOTHING, 0)


def bcast(channel: Channel, data: memoryview, root: int) -> Schedule:
    if channel.rank == root:
        yield [channel.send(data, peer) for peer in _others(channel)]
    else:
        yield (channel.recv(data, root),)


@step
def gatherv(channel: Channel, send: memoryview, recvs: Views, root: int) -> Schedule:
    if channel.rank == root:
        deliver(send, recvs[root])
        yield [channel.recv(recvs[peer], peer) for peer in _others(channel)]
    else:
        yield (channel.send(send, root),)


def gather(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    return gatherv(channel, send, blocks(recv, channel.size) if channel.rank == root else (), root)


def scatterv(channel: Channel, sends: Views, recv: memoryview, root: int) -> Schedule:
    if channel.rank == root:
        yield [channel.send(sends[peer], peer) for peer in _others(channel)]
        deliver(sends[root], recv)
    else:
        yield (channel.recv(recv, root),)


def scatter(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    return scatterv(channel, blocks(send, channel.size) if channel.rank == root else (), recv, root)


def allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    yield from gather(channel, send, recv, 0)
    yield from bcast(channel, recv, 0)


def allgatherv(channel: Channel, send: memoryview, recvs: Views, spread: Algorithm = bcast) -> Schedule:
    """Gather at rank 0, and broadcast the blocks as one message."""
    sizes = [len(view) for view in recvs]
    packed = scratch(sum(sizes))
    parts = cut(packed, sizes)
    yield from gatherv(channel, send, parts, 0)
    yield from spread(channel, packed, 0)
    for part, view in zip(parts, recvs, strict=True):
        deliver(part, view)


@step
def alltoallv(channel: Channel, sends: Views, recvs: Views) -> Schedule:
    """Exchange with every peer at once. Empty blocks cost no message, so sparse patterns stay cheap."""
    deliver(sends[channel.rank], recvs[channel.rank])
    peers = _others(channel)
    receives = [channel.recv(recvs[peer], peer) for peer in peers if recvs[peer]]
    yield receives + [channel.send(sends[peer], peer) for peer in peers if sends[peer]]


def alltoall(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return alltoallv(channel, blocks(send, channel.size), blocks(recv, channel.size))


def reduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int) -> Schedule:
    if channel.rank != root:
        yield (channel.send(send, root),)
        return
    # An operation writes to its right operand, so rank order means folding from the last rank down.
    last = channel.size - 1
    total = scratch(len(send)) if in_place(send, recv) else recv
    part = scratch(len(send))
    if root == last:
        deliver(send, total)
    else:
        yield (channel.recv(total, last),)
    for peer in reversed(range(last)):
        if peer != root:
            yield (channel.recv(part, peer),)
        op.apply(send if peer == root else part, total)
    deliver(total, recv)


def allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    yield from reduce(channel, send, recv, op, 0)
    yield from bcast(channel, recv, 0)


def reduce_scatter(
    channel: Channel,
    send: memoryview,
    recv: memoryview,
    sizes: Sequence[int],
    op: Reduction,
    combine: Algorithm = reduce,
) -> Schedule:
    """Reduce at rank 0, and scatter from there."""
    total = scratch(len(send)) if channel.rank == 0 else NOTHING
    yield from combine(channel, send, total, op, 0)
    yield from scatterv(channel, cut(total, sizes) if channel.rank == 0 else (), recv, 0)


def in_blocks(algorithm: Algorithm) -> Algorithm:
    """Turn a reduce_scatter into a reduce_scatter_block."""

    def reduce_scatter_block(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
        ranks = channel.comm.size
        return algorithm(channel, send, recv, [len(send) // ranks] * ranks, op)

    return reduce_scatter_block


def scan(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    deliver(send, recv)
    if channel.rank > 0:
        before = scratch(len(send))
        yield (channel.recv(before, channel.rank - 1),)
        op.apply(before, recv)
    if channel.rank + 1 < channel.size:
        yield (channel.send(recv, channel.rank + 1),)


def exscan(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    onward = copied(send)
    if channel.rank > 0:
        yield (channel.recv(recv, channel.rank - 1),)
        op.apply(recv, onward)
    if channel.rank + 1 < channel.size:
        yield (channel.send(onward, channel.rank + 1),)


ALGORITHMS: dict[str, Algorithm] = {
    "allgather": allgather,
    "allgatherv": allgatherv,
    "allreduce": allreduce,
    "alltoall": alltoall,
    "alltoallv": alltoallv,
    "alltoallw": alltoallv,
    "barrier": barrier,
    "bcast": bcast,
    "exscan": exscan,
    "gather": gather,
    "gatherv": gatherv,
    "reduce": reduce,
    "reduce_scatter": reduce_scatter,
    "reduce_scatter_block": in_blocks(reduce_scatter),
    "scan": scan,
    "scatter": scatter,
    "scatterv": scatterv,
}


# The neighbourhood collectives, whose peers come from the communicator's topology.


def _topology(channel: Channel) -> Neighbours:
    if channel.comm.topology is None:
        raise MpiError(ErrorClass.TOPOLOGY, "a neighbourhood collective needs a communicator with a topology")
    return channel.comm.topology


@step
def upward_channel(channel: Channel) -> Channel:
    """Give the channel for what travels up the axes of a grid.

    A grid lists each axis's lower neighbour and then its upper one. On a periodic axis of one or two ranks
    those are the same rank, so each direction needs a tag of its own.
    """
    return Channel(channel.comm, channel.tag - 1)


def neighbor_alltoall(channel: Channel, sends: Views, recvs: Views) -> Schedule:
    topology = _topology(channel)
    downward = channel
    upward = upward_channel(channel) if isinstance(topology, Cartesian) else channel
    requests = []
    for edge, peer in enumerate(topology.sources):
        direction = upward if edge % 2 == 0 else downward
        requests.append(direction.recv(recvs[edge], peer))
    for edge, peer in enumerate(topology.destinations):
        direction = downward if edge % 2 == 0 else upward
        requests.append(direction.send(sends[edge], peer))
    yield requests


def neighbor_allgather(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    return neighbor_alltoall(channel, [send] * len(_topology(channel).destinations), recvs)


NEIGHBOURHOOD_ALGORITHMS: dict[str, Algorithm] = {
    "neighbor_allgather": neighbor_allgather,
    "neighbor_allgatherv": neighbor_allgather,
    "neighbor_alltoall": neighbor_alltoall,
    "neighbor_alltoallv": neighbor_alltoall,
    "neighbor_alltoallw": neighbor_alltoall,
}
