"""Recursive doubling: in round k, a rank swaps all that it has with the rank that differs in bit k."""

from collections.abc import Iterator

from mpibed_runtime.coll.algorithms import bruck
from mpibed_runtime.coll.algorithms.buffers import copied, deliver, scratch
from mpibed_runtime.coll.algorithms.pairs import pairing
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.collectives import NOTHING
from mpibed_runtime.core.op import Reduction


def _widths(size: int) -> Iterator[int]:
    """Give the number of ranks in a group, for each round."""
    return (1 << step for step in range((size - 1).bit_length()))


def barrier(channel: Channel) -> Schedule:
    rank = channel.rank
    members = 1 << channel.size.bit_length() - 1
    if rank >= members:
        yield channel.recv(NOTHING, rank - members), channel.send(NOTHING, rank - members)
        return
    has_guest = rank + members < channel.size
    if has_guest:
        yield (channel.recv(NOTHING, rank + members),)
    for width in _widths(members):
        yield channel.recv(NOTHING, rank ^ width), channel.send(NOTHING, rank ^ width)
    if has_guest:
        yield (channel.send(NOTHING, rank + members),)


def allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    """The lower rank's data is always on the left, so all ranks get the same bits."""
    rank = channel.rank
    _, mate, index, partners = pairing(rank, channel.size, odd_stays=True)
    if mate is not None and index is None:
        yield (channel.send(send, mate),)
        yield (channel.recv(recv, mate),)
        return
    deliver(send, recv)
    total, theirs = recv, scratch(len(recv))
    if mate is not None:
        yield (channel.recv(theirs, mate),)
        op.apply(theirs, total)
    for partner in partners:
        yield channel.recv(theirs, partner), channel.send(total, partner)
        if rank < partner:
            total, theirs = theirs, total
        op.apply(theirs, total)
    deliver(total, recv)
    if mate is not None:
        yield (channel.send(recv, mate),)


def _swap_groups(
    channel: Channel, outgoing: memoryview, incoming: memoryview, width: int, first: int = 0
) -> Schedule:
    """Give every rank what the group beside its own sends. Ranks are counted from `first`.

    The last group may be short. Its neighbours that had a partner then pass on what they got.
    """
    size = channel.size
    own = (channel.rank - first) % size
    if own ^ width < size:
        partner = ((own ^ width) + first) % size
        yield channel.recv(incoming, partner), channel.send(outgoing, partner)
    place = own % (2 * width)
    served = size - (own - place + width)
    if not (served > 0 and place < width):
        return
    for distance in reversed([*_widths(width)]):
        offset = place % distance
        if offset < served <= offset + distance:
            if place & distance:
                yield (channel.recv(incoming, (channel.rank - distance) % size),)
            else:
                yield (channel.send(incoming, (channel.rank + distance) % size),)


def spread_blocks(channel: Channel, data: memoryview, block: int, first: int) -> Schedule:
    """Complete `data` everywhere, if each rank has its own block. Rank `first` has block 0."""
    own = (channel.rank - first) % channel.size
    for width in _widths(channel.size):
        group, length = own // width, width * block
        ours, theirs = (data[index * length : (index + 1) * length] for index in (group, group ^ 1))
        yield from _swap_groups(channel, ours, theirs, width, first)


def allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    if channel.size.bit_count() > 1:
        return bruck.allgather(channel, send, recv)
    block = len(recv) // channel.size
    deliver(send, recv[channel.rank * block : (channel.rank + 1) * block])
    return spread_blocks(channel, recv, block, 0)


def reduce_scatter_block(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    """A group passes on its result for all blocks but its own, which no other group needs."""
    rank, block = channel.rank, len(send) // channel.size
    total = copied(send)

    def outside(group: int, width: int) -> tuple[memoryview, memoryview]:
        return total[: group * width * block], total[(group + 1) * width * block :]

    for width in _widths(channel.size):
        group = rank // width
        if (group ^ 1) * width >= channel.size:
            continue
        before, after = outside(group ^ 1, width)
        incoming = scratch(len(before) + len(after))
        yield from _swap_groups(channel, copied(*outside(group, width)), incoming, width)
        for ours, theirs in (before, incoming[: len(before)]), (after, incoming[len(before) :]):
            if group & 1:
                op.apply(theirs, ours)
            else:
                op.apply(ours, theirs)
                deliver(theirs, ours)
    deliver(total[rank * block : (rank + 1) * block], recv)


def _prefixes(channel: Channel, send: memoryview, recv: memoryview, op: Reduction, empty: bool) -> Schedule:
    """Put the data of all lower ranks to the left of `recv`, which holds nothing yet if it is `empty`."""
    total, theirs = copied(send), scratch(len(send))
    for width in _widths(channel.size):
        partner = channel.rank ^ width
        if partner >= channel.size:
            continue
        yield channel.recv(theirs, partner), channel.send(total, partner)
        if partner > channel.rank:
            total, theirs = theirs, total
        else:
            (deliver if empty else op.apply)(theirs, recv)
            empty = False
        op.apply(theirs, total)


def scan(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    deliver(send, recv)
    return _prefixes(channel, send, recv, op, empty=False)


def exscan(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    return _prefixes(channel, send, recv, op, empty=True)
