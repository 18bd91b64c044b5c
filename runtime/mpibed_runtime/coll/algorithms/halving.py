"""Recursive halving: in each round two ranks split what is left of the message, and each reduces one half.

Only the butterfly is right for an operation that does not commute.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from mpibed_runtime.coll.algorithms import composed, linear
from mpibed_runtime.coll.algorithms.buffers import blocks, copied, deliver, in_place, scratch
from mpibed_runtime.coll.algorithms.pairs import Pairing, pairing
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.op import Reduction


@lru_cache(maxsize=256)
def _halves(index: int, rounds: int, length: int, itemsize: int) -> list[tuple[slice, slice]]:
    """Give the half that a member keeps and the half that it gives away, for each round of Rabenseifner's."""
    start, end = 0, length
    halves = []
    for step in range(rounds):
        middle = start + (end - start) // itemsize // 2 * itemsize
        lower, upper = slice(start, middle), slice(middle, end)
        kept, given = (upper, lower) if index >> step & 1 else (lower, upper)
        halves.append((kept, given))
        start, end = kept.start, kept.stop
    return halves


def _reduce_half(
    channel: Channel,
    own: memoryview,
    total: memoryview,
    op: Reduction,
    partner: int,
    halves: tuple[slice, slice],
    room: memoryview | None = None,
) -> Schedule:
    """Send one half of `own`, and leave the reduction of the other in `total`. `room` is spare memory."""
    kept, given = halves
    target = total[kept]
    if in_place(own, total):
        if own is not total:
            deliver(own[kept], target)
        source = landing = room[: len(target)] if room and len(room) >= len(target) else scratch(len(target))
    else:
        source, landing = own[kept], target
    yield channel.recv(landing, partner), channel.send(own[given], partner)
    op.apply(source, target)


def _reduce_shares(
    channel: Channel, send: memoryview, total: memoryview, op: Reduction, pairs: Pairing
) -> Schedule:
    """Leave each member with one share of the result in `total`. `send` is never copied."""
    own = send
    if pairs.mate is not None:
        (halves,) = _halves(channel.rank % 2, 1, len(send), op.itemsize)
        yield from _reduce_half(channel, send, total, op, pairs.mate, halves)
        if pairs.place is None:
            yield (channel.send(total[halves[0]], pairs.mate),)
        else:
            yield (channel.recv(total[halves[1]], pairs.mate),)
        own = total
    if pairs.place is not None:
        rounds = _halves(pairs.place, len(pairs.partners), len(send), op.itemsize)
        room = None
        for partner, halves in zip(pairs.partners, rounds, strict=True):
            yield from _reduce_half(channel, own, total, op, partner, halves, room)
            own, room = total, total[rounds[0][1]]


def _suits_rabenseifner(send: memoryview, op: Reduction, pairs: Pairing) -> bool:
    return op.commutative and len(send) > 0 and len(send) >= len(pairs.members) * op.itemsize


def rabenseifner_allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    """Reduce one share on each member, then retrace the rounds to collect the shares."""
    pairs = pairing(channel.rank, channel.size, odd_stays=False)
    if not _suits_rabenseifner(send, op, pairs):
        yield from linear.allreduce(channel, send, recv, op)
        return
    yield from _reduce_shares(channel, send, recv, op, pairs)
    if pairs.place is not None:
        rounds = _halves(pairs.place, len(pairs.partners), len(send), op.itemsize)
        for partner, (kept, given) in zip(reversed(pairs.partners), reversed(rounds), strict=True):
            yield channel.recv(recv[given], partner), channel.send(recv[kept], partner)
    if pairs.mate is not None:
        yield ((channel.recv if pairs.place is None else channel.send)(recv, pairs.mate),)


def rabenseifner_reduce(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int
) -> Schedule:
    """Reduce one share on each member, then retrace the rounds towards the root."""
    rank = channel.rank
    pairs = pairing(rank, channel.size, odd_stays=False)
    if not _suits_rabenseifner(send, op, pairs):
        yield from linear.reduce(channel, send, recv, op, root)
        return
    total = recv if rank == root else scratch(len(send))
    yield from _reduce_shares(channel, send, total, op, pairs)
    members, steps = pairs.members, len(pairs.members).bit_length() - 1
    if root not in members:  # it takes the place of rank 0
        share = total[_halves(0, steps, len(send), op.itemsize)[-1][0]]
        if rank in (0, root):
            yield (channel.send(share, root) if rank == 0 else channel.recv(share, 0),)
        members = [root, *members[1:]]
    if rank not in members:
        return
    index = members.index(rank)
    rounds = _halves(index, steps, len(send), op.itemsize)
    for step in reversed(range(steps)):
        (kept, given), partner = rounds[step], members[index ^ 1 << step]
        if (index ^ members.index(root)) >> step & 1:
            yield (channel.send(total[kept], partner),)
            return
        yield (channel.recv(total[given], partner),)


def _halve_and_scatter(
    channel: Channel, send: memoryview, recv: memoryview, sizes: Sequence[int], op: Reduction, in_order: bool
) -> Schedule:
    """Halve along the ranks' blocks.

    With the farthest partner first, each member ends up with its own block. With the nearest first, the data
    is combined in rank order, and a member ends up with the block of its index read backwards.
    """
    rank = channel.rank
    members, mate, index, partners = pairing(rank, channel.size, odd_stays=True)
    starts = list(accumulate(sizes, initial=0))
    # Member i reduces for the ranks after member i - 1, up to itself.
    ranks_from = [0, *(member + 1 for member in members)]

    def mirrored(place: int) -> int:
        return int(f"{place:0{len(members).bit_length() - 1}b}"[::-1], 2) if in_order else place

    holder = members[mirrored(members.index(rank + 1 if index is None else rank))]
    if index is None:
        yield (channel.send(send, rank + 1),)
        yield (channel.recv(recv, holder),)
        return
    total, theirs = copied(send), scratch(len(send))
    if mate is not None:
        yield (channel.recv(theirs, mate),)
        op.apply(theirs, total)
    first, count = 0, len(members)
    for partner in partners if in_order else reversed(partners):
        count //= 2
        lower, upper = (
            slice(*(starts[ranks_from[first + n * count]] for n in ends)) for ends in ((0, 1), (1, 2))
        )
        kept, given = (lower, upper) if rank < partner else (upper, lower)
        yield channel.recv(theirs[kept], partner), channel.send(total[given], partner)
        if rank < partner:
            total, theirs = theirs, total
        else:
            first += count
        op.apply(theirs[kept], total[kept])
    owners = range(ranks_from[first], ranks_from[first + 1])
    results = {owner: total[starts[owner] : starts[owner + 1]] for owner in owners}
    if holder == rank:
        deliver(results.pop(rank), recv)
    arrival = [] if holder == rank else [channel.recv(recv, holder)]
    yield arrival + [channel.send(result, owner) for owner, result in results.items()]


def reduce_scatter(
    channel: Channel, send: memoryview, recv: memoryview, sizes: Sequence[int], op: Reduction
) -> Schedule:
    return _halve_and_scatter(channel, send, recv, sizes, op, in_order=False)


def butterfly_reduce_scatter(
    channel: Channel, send: memoryview, recv: memoryview, sizes: Sequence[int], op: Reduction
) -> Schedule:
    return _halve_and_scatter(channel, send, recv, sizes, op, in_order=True)


def reduce_scatter_block(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    if not op.commutative:
        return composed.reduce_scatter_block(channel, send, recv, op)
    return reduce_scatter(channel, send, recv, [len(send) // channel.size] * channel.size, op)


def butterfly_reduce_scatter_block(
    channel: Channel, send: memoryview, recv: memoryview, op: Reduction
) -> Schedule:
    """With a power of two of ranks, each keeps the blocks whose numbers end in the same bits as its own."""
    rank, size = channel.rank, channel.size
    if size.bit_count() > 1:
        yield from butterfly_reduce_scatter(channel, send, recv, [len(send) // size] * size, op)
        return
    total = send
    for step in range(size.bit_length() - 1):
        partner, bit, held = rank ^ 1 << step, rank >> step & 1, blocks(total, size >> step)
        total, theirs = copied(*held[bit::2]), scratch(len(total) // 2)
        yield channel.recv(theirs, partner), channel.send(copied(*held[1 - bit :: 2]), partner)
        if rank < partner:
            total, theirs = theirs, total
        op.apply(theirs, total)
    deliver(total, recv)
