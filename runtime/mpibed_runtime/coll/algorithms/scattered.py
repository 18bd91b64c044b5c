"""Broadcasts of long messages: scatter the message, and then gather it on every rank."""

from mpibed_runtime.coll.algorithms import binomial, doubling, linear, ring
from mpibed_runtime.coll.algorithms.buffers import copied
from mpibed_runtime.coll.base.schedule import Channel, Schedule


def _scatter_blocks(channel: Channel, data: memoryview, block: int, root: int) -> Schedule:
    """Bring each rank its own block of the root's `data`, down a binomial tree."""

    def share(rank: int) -> memoryview:
        start = (rank - root) % channel.size * block
        return data[start : start + binomial.tree_of(rank, channel.size, root).span * block]

    parent, children, _ = binomial.tree_of(channel.rank, channel.size, root)
    if parent is not None and share(channel.rank):
        yield (channel.recv(share(channel.rank), parent),)
    yield [channel.send(share(child), child) for child in reversed(children) if share(child)]


def doubling_bcast(channel: Channel, data: memoryview, root: int) -> Schedule:
    if len(data) < channel.size:
        yield from linear.bcast(channel, data, root)
        return
    block = (len(data) + channel.size - 1) // channel.size
    yield from _scatter_blocks(channel, data, block, root)
    # The root takes part like any other rank, yet its buffer may be read-only.
    yield from doubling.spread_blocks(channel, copied(data) if data.readonly else data, block, root)


def ring_bcast(channel: Channel, data: memoryview, root: int) -> Schedule:
    if len(data) < channel.size:
        yield from linear.bcast(channel, data, root)
        return
    block = (len(data) + channel.size - 1) // channel.size
    yield from _scatter_blocks(channel, data, block, root)
    data = copied(data) if data.readonly else data
    parts = [data[index * block : (index + 1) * block] for index in range(channel.size)]
    yield from ring.pass_round(channel, parts, channel.rank - root)
