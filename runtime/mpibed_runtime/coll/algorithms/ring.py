"""Algorithms in which each rank hears from its left neighbour and talks to its right one.

The reductions are right only for operations that commute.
"""

from collections.abc import Sequence

from mpibed_runtime.coll.algorithms import doubling
from mpibed_runtime.coll.algorithms.buffers import blocks, cut, deliver, in_place, scratch, shares
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.collectives import NOTHING, Views
from mpibed_runtime.core.op import Reduction


def _neighbours(channel: Channel) -> tuple[int, int]:
    return (channel.rank - 1) % channel.size, (channel.rank + 1) % channel.size


def barrier(channel: Channel) -> Schedule:
    """Pass a token round twice: once to learn that all have come, and once to say so."""
    left, right = _neighbours(channel)
    for _ in range(2):
        if channel.rank > 0:
            yield (channel.recv(NOTHING, left),)
        yield (channel.send(NOTHING, right),)
        if channel.rank == 0:
            yield (channel.recv(NOTHING, left),)


def pass_round(channel: Channel, parts: Views, own: int) -> Schedule:
    """Fill all `parts`, of which this rank has number `own` and its left neighbour the one before."""
    left, right = _neighbours(channel)
    for step in range(channel.size - 1):
        outgoing = (own - step) % channel.size
        yield channel.recv(parts[outgoing - 1], left), channel.send(parts[outgoing], right)


def allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    deliver(send, recvs[channel.rank])
    return pass_round(channel, recvs, channel.rank)


def allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return allgatherv(channel, send, blocks(recv, channel.size))


def _reduce_round(channel: Channel, own: Views, totals: Views, op: Reduction, first: int) -> Schedule:
    """Start part `first` on its way, and add to each that passes. This rank completes part `first + 1`."""
    left, right = _neighbours(channel)
    # In place, receiving into `totals` would overwrite this rank's own data before it has been added.
    landing = scratch(max(map(len, own))) if in_place(own[0], totals[0]) else None
    ready = own[first]
    for step in range(1, channel.size):
        incoming = (first - step) % channel.size
        total = totals[incoming]
        if landing is None:
            source, theirs = own[incoming], total
        else:
            deliver(own[incoming], total)
            source = theirs = landing[: len(total)]
        yield channel.recv(theirs, left), channel.send(ready, right)
        op.apply(source, total)
        ready = total


def _allreduce_in_phases(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, phases: int
) -> Schedule:
    own, totals = shares(send, channel.size, op.itemsize), shares(recv, channel.size, op.itemsize)
    if phases == 1:
        yield from _reduce_round(channel, own, totals, op, channel.rank)
    else:
        pieces = [[shares(part, phases, op.itemsize) for part in parts] for parts in (own, totals)]
        for phase in range(phases):
            sources, targets = ([part[phase] for part in parts] for parts in pieces)
            yield from _reduce_round(channel, sources, targets, op, channel.rank)
    yield from pass_round(channel, totals, channel.rank + 1)


def allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    """Reduce one share on each rank, then pass the shares round."""
    if not send or len(send) < channel.size * op.itemsize:
        return doubling.allreduce(channel, send, recv, op)
    return _allreduce_in_phases(channel, send, recv, op, 1)


def segmented_allreduce(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, *, segment_size: int
) -> Schedule:
    """Reduce the shares a segment at a time. Both divisions round to the nearest, and down at a tie."""
    if op.itemsize <= segment_size < len(send):
        per_phase = channel.size * ((segment_size + (op.itemsize - 1) // 2) // op.itemsize)
        phases, rest = divmod(len(send) // op.itemsize, per_phase)
        if phases:
            phases += rest >= channel.size and rest > per_phase // 2
            return _allreduce_in_phases(channel, send, recv, op, phases)
    return allreduce(channel, send, recv, op)


def reduce_scatter(
    channel: Channel, send: memoryview, recv: memoryview, sizes: Sequence[int], op: Reduction
) -> Schedule:
    totals = cut(scratch(len(send)), sizes)
    yield from _reduce_round(channel, cut(send, sizes), totals, op, channel.rank - 1)
    deliver(totals[channel.rank], recv)
