"""Algorithms for intercommunicators that send every message straight to the other group."""

from collections.abc import Sequence

from mpibed_runtime.coll.algorithms import linear
from mpibed_runtime.coll.algorithms.buffers import blocks, cut, deliver, scratch
from mpibed_runtime.coll.base.schedule import Algorithm, Channel, Schedule
from mpibed_runtime.core.collectives import NOTHING, ROOT, Views
from mpibed_runtime.core.op import Reduction

# The other ranks of the root's group pass PROC_NULL as the root, and have nothing to do. They need no branch
# of their own, because the pml completes a message to or from PROC_NULL at once.


def gatherv(channel: Channel, send: memoryview, recvs: Views, root: int) -> Schedule:
    if root == ROOT:
        yield [channel.recv(view, peer) for peer, view in enumerate(recvs)]
    else:
        yield (channel.send(send, root),)


def gather(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    return gatherv(channel, send, blocks(recv, channel.size), root)


def scatterv(channel: Channel, sends: Views, recv: memoryview, root: int) -> Schedule:
    if root == ROOT:
        yield [channel.send(view, peer) for peer, view in enumerate(sends)]
    else:
        yield (channel.recv(recv, root),)


def scatter(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    return scatterv(channel, blocks(send, channel.size), recv, root)


def bcast(channel: Channel, data: memoryview, root: int) -> Schedule:
    return scatterv(channel, [data] * channel.size, data, root)


def alltoallv(channel: Channel, sends: Views, recvs: Views) -> Schedule:
    receives = [channel.recv(view, peer) for peer, view in enumerate(recvs)]
    yield receives + [channel.send(view, peer) for peer, view in enumerate(sends)]


def alltoall(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return alltoallv(channel, blocks(send, channel.size), blocks(recv, channel.size))


def allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    return alltoallv(channel, [send] * channel.size, recvs)


def allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return allgatherv(channel, send, blocks(recv, channel.size))


def reduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int) -> Schedule:
    if root != ROOT:
        yield (channel.send(send, root),)
        return
    part = scratch(len(recv))
    yield (channel.recv(recv, channel.size - 1),)
    for peer in reversed(range(channel.size - 1)):
        yield (channel.recv(part, peer),)
        op.apply(part, recv)


def allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    """Each leader reduces the other group's data. They swap, and each serves the other group."""
    sending = [channel.send(send, 0)]
    if channel.rank == 0:
        ours, theirs = scratch(len(recv)), scratch(len(send))
        yield from reduce(channel, NOTHING, ours, op, ROOT)
        yield channel.recv(theirs, 0), channel.send(ours, 0)
        sending += [channel.send(theirs, peer) for peer in range(channel.size)]
    yield [channel.recv(recv, 0), *sending]


def barrier(channel: Channel) -> Schedule:
    return allreduce(channel, NOTHING, NOTHING, Reduction(1, True, lambda source, target: None))


def reduce_scatter(
    channel: Channel, send: memoryview, recv: memoryview, sizes: Sequence[int], op: Reduction
) -> Schedule:
    total = scratch(sum(sizes))
    yield from allreduce(channel, send, total, op)
    deliver(cut(total, sizes)[channel.rank], recv)


ALGORITHMS: dict[str, Algorithm] = {
    "allgather": allgather,
    "allgatherv": allgatherv,
    "allreduce": allreduce,
    "alltoall": alltoall,
    "alltoallv": alltoallv,
    "alltoallw": alltoallv,
    "barrier": barrier,
    "bcast": bcast,
    "gather": gather,
    "gatherv": gatherv,
    "reduce": reduce,
    "reduce_scatter": reduce_scatter,
    "reduce_scatter_block": linear.in_blocks(reduce_scatter),
    "scatter": scatter,
    "scatterv": scatterv,
}
