"""Collectives made of two others, each from whichever component the communicator has for it.

They are done by the time that they return, so they suit only blocking slots.
"""

from collections.abc import Sequence

from mpibed_runtime.coll.algorithms.buffers import cut, deliver, scratch
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.collectives import NOTHING, Views
from mpibed_runtime.core.op import Reduction


def allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    channel.comm.coll.gather(send, recv if channel.rank == 0 else NOTHING, 0)
    channel.comm.coll.bcast(recv, 0)
    return iter(())


def allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    sizes = [len(view) for view in recvs]
    packed = scratch(sum(sizes))
    parts = cut(packed, sizes)
    channel.comm.coll.gatherv(send, parts if channel.rank == 0 else (), 0)
    channel.comm.coll.bcast(packed, 0)
    for part, view in zip(parts, recvs, strict=True):
        deliver(part, view)
    return iter(())


def allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    channel.comm.coll.reduce(send, recv if channel.rank == 0 else NOTHING, op, 0)
    channel.comm.coll.bcast(recv, 0)
    return iter(())


def _reduced(channel: Channel, send: memoryview, op: Reduction) -> memoryview:
    total = scratch(len(send)) if channel.rank == 0 else NOTHING
    channel.comm.coll.reduce(send, total, op, 0)
    return total


def reduce_scatter(
    channel: Channel, send: memoryview, recv: memoryview, sizes: Sequence[int], op: Reduction
) -> Schedule:
    total = _reduced(channel, send, op)
    channel.comm.coll.scatterv(cut(total, sizes) if channel.rank == 0 else (), recv, 0)
    return iter(())


def reduce_scatter_block(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    channel.comm.coll.scatter(_reduced(channel, send, op), recv, 0)
    return iter(())
