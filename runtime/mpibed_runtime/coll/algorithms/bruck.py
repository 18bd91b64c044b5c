"""Bruck's algorithms and sparbit: each round, a rank sends to the one that is a power of two away."""

from itertools import accumulate

from mpibed_runtime.coll.algorithms.buffers import blocks, copied, cut, deliver, scratch
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.collectives import NOTHING, Views


def _rounds(channel: Channel) -> list[tuple[int, int, int]]:
    """Give each distance, with the ranks that far below and above this one."""
    rank, size = channel.rank, channel.size
    distances = (1 << step for step in range((size - 1).bit_length()))
    return [(distance, (rank - distance) % size, (rank + distance) % size) for distance in distances]


def barrier(channel: Channel) -> Schedule:
    for _, below, above in _rounds(channel):
        yield channel.recv(NOTHING, below), channel.send(NOTHING, above)


def allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    """Collect the blocks in a run that begins with this rank's, and doubles in each round."""
    wanted = [*recvs[channel.rank :], *recvs[: channel.rank]]
    sizes = [len(view) for view in wanted]
    starts = list(accumulate(sizes, initial=0))
    run = scratch(starts[-1])
    deliver(send, run[: sizes[0]])
    for distance, below, above in _rounds(channel):
        count = min(distance, channel.size - distance)
        incoming = run[starts[distance] : starts[distance + count]]
        yield channel.recv(incoming, above), channel.send(run[: starts[count]], below)
    for block, view in zip(cut(run, sizes), wanted, strict=True):
        deliver(block, view)


def allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return allgatherv(channel, send, blocks(recv, channel.size))


def sparbit_allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    """Begin with the longest distance, so that the most data goes the shortest way."""
    rank = channel.rank
    deliver(send, recvs[rank])
    for distance, below, above in reversed(_rounds(channel)):
        offsets = range(0, channel.size - distance, 2 * distance)
        receives = [channel.recv(recvs[below - offset], below) for offset in offsets]
        yield receives + [channel.send(recvs[rank - offset], above) for offset in offsets]


def sparbit_allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return sparbit_allgatherv(channel, send, blocks(recv, channel.size))


def alltoall(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    """A block that has `d` ranks to go moves once for each bit of `d`."""
    rank, size = channel.rank, channel.size
    sends, recvs = blocks(send, size), blocks(recv, size)
    held = sends[rank:] + sends[:rank]
    for distance, below, above in _rounds(channel):
        moving = [way for way in range(size) if way & distance]
        outgoing = copied(*(held[way] for way in moving))
        incoming = scratch(len(outgoing))
        yield channel.recv(incoming, below), channel.send(outgoing, above)
        for way, block in zip(moving, blocks(incoming, len(moving)), strict=True):
            held[way] = block
    for way, block in enumerate(held):
        deliver(block, recvs[rank - way])
