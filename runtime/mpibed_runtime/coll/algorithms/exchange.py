"""Algorithms in which all ranks work at once: round a ring, or with a partner."""

from collections.abc import Iterator

from mpibed_runtime.coll.algorithms.buffers import blocks, deliver, in_place, scratch, shares
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.collectives import Views
from mpibed_runtime.core.op import Reduction


def pair_allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    """For two ranks. Both put rank 0's data on the left, so they get the same floating-point result."""
    peer = 1 - channel.rank
    theirs = scratch(len(send))
    yield channel.recv(theirs, peer), channel.send(send, peer)
    if channel.rank == 0:
        op.apply(send, theirs)
        deliver(theirs, recv)
    else:
        deliver(send, recv)
        op.apply(theirs, recv)


def _ring_steps(channel: Channel, first: int) -> Iterator[tuple[int, int]]:
    """Give, for each step, the block to pass to the right and the block that comes from the left."""
    for step in range(channel.size - 1):
        yield (first - step) % channel.size, (first - step - 1) % channel.size


def ring_allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    left, right = (channel.rank - 1) % channel.size, (channel.rank + 1) % channel.size
    deliver(send, recvs[channel.rank])
    for outgoing, incoming in _ring_steps(channel, channel.rank):
        yield channel.recv(recvs[incoming], left), channel.send(recvs[outgoing], right)


def ring_allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return ring_allgatherv(channel, send, blocks(recv, channel.size))


def ring_allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    """Reduce one share on each rank, then pass the shares round. For commutative operations only."""
    left, right = (channel.rank - 1) % channel.size, (channel.rank + 1) % channel.size
    own, totals = shares(send, channel.size, op.itemsize), shares(recv, channel.size, op.itemsize)
    # In place, receiving into `recv` would overwrite this rank's own data before it has been added.
    landing = scratch(len(own[0])) if in_place(send, recv) else None
    ready = own[left]
    for _, incoming in _ring_steps(channel, left):
        total = totals[incoming]
        part = total if landing is None else landing[: len(total)]
        yield channel.recv(part, left), channel.send(ready, right)
        op.apply(own[incoming], part)
        deliver(part, total)
        ready = total
    yield from ring_allgatherv(channel, totals[channel.rank], totals)


def pairwise_alltoall(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    """Exchange with one peer at a time, which bounds what is in flight."""
    sends, recvs = blocks(send, channel.size), blocks(recv, channel.size)
    deliver(sends[channel.rank], recvs[channel.rank])
    for distance in range(1, channel.size):
        source, target = (channel.rank - distance) % channel.size, (channel.rank + distance) % channel.size
        yield channel.recv(recvs[source], source), channel.send(sends[target], target)
