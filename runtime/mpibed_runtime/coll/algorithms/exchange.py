"""Algorithms in which a rank deals with one peer, or a few, at a time."""

from mpibed_runtime.coll.algorithms import ring
from mpibed_runtime.coll.algorithms.buffers import blocks, copied, deliver, scratch
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.collectives import NOTHING, Views
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.mca.step import step


def _only_peer(channel: Channel) -> int:
    if channel.size != 2:
        raise MpiError(
            ErrorClass.UNSUPPORTED_OPERATION, f"the algorithm two_proc needs 2 ranks, not {channel.size}"
        )
    return 1 - channel.rank


def two_rank_barrier(channel: Channel) -> Schedule:
    peer = _only_peer(channel)
    yield channel.recv(NOTHING, peer), channel.send(NOTHING, peer)


def two_rank_allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    peer = _only_peer(channel)
    yield channel.recv(recvs[peer], peer), channel.send(send, peer)
    deliver(send, recvs[channel.rank])


def two_rank_allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return two_rank_allgatherv(channel, send, blocks(recv, channel.size))


def two_rank_alltoall(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    _only_peer(channel)
    return _alltoall_in_batches(channel, blocks(send, 2), blocks(recv, 2), 1)


def neighbour_allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    """Swap with the two neighbours in turn. After the first round, blocks travel in pairs."""
    rank, size = channel.rank, channel.size
    if size % 2:
        yield from ring.allgatherv(channel, send, recvs)
        return
    deliver(send, recvs[rank])
    yield channel.recv(recvs[rank ^ 1], rank ^ 1), channel.send(recvs[rank], rank ^ 1)
    latest = own_pair = rank - rank % 2
    side = 1 if rank % 2 else -1
    for turn in range(1, size // 2):
        peer, incoming = (rank + side) % size, (own_pair + side * 2 * ((turn + 1) // 2)) % size
        first, second = recvs[incoming : incoming + 2]
        both = scratch(len(first) + len(second))
        yield channel.recv(both, peer), channel.send(copied(*recvs[latest : latest + 2]), peer)
        deliver(both[: len(first)], first)
        deliver(both[len(first) :], second)
        latest, side = incoming, -side


def neighbour_allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    if channel.size % 2:
        return ring.allgather(channel, send, recv)
    return neighbour_allgatherv(channel, send, blocks(recv, channel.size))


def _alltoall_in_batches(channel: Channel, sends: Views, recvs: Views, batch: int) -> Schedule:
    """Send to the next `batch` ranks above, and receive from as many below. Empty blocks cost no message."""
    rank, size = channel.rank, channel.size
    deliver(sends[rank], recvs[rank])
    for nearest in range(1, size, batch):
        distances = range(nearest, min(nearest + batch, size))
        sources = [(rank - distance) % size for distance in distances]
        targets = [(rank + distance) % size for distance in distances]
        receives = [channel.recv(recvs[source], source) for source in sources if recvs[source]]
        yield receives + [channel.send(sends[target], target) for target in targets if sends[target]]


@step
def pairwise_alltoallv(channel: Channel, sends: Views, recvs: Views) -> Schedule:
    return _alltoall_in_batches(channel, sends, recvs, 1)


def pairwise_alltoall(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    return pairwise_alltoallv(channel, blocks(send, channel.size), blocks(recv, channel.size))


def limited_alltoall(channel: Channel, send: memoryview, recv: memoryview, *, max_requests: int) -> Schedule:
    """Keep at most `max_requests` sends under way, or any number if that is 0."""
    batch = max_requests if max_requests > 0 else channel.size
    return _alltoall_in_batches(channel, blocks(send, channel.size), blocks(recv, channel.size), batch)


def invited_gather(
    channel: Channel, send: memoryview, recv: memoryview, root: int, *, segment_size: int
) -> Schedule:
    """A rank sends only when the root asks it to, and the root asks the next once a first segment is in."""
    block = len(recv) // channel.size if channel.rank == root else len(send)
    first = segment_size if segment_size > 0 else block
    if channel.rank != root:
        yield (channel.recv(NOTHING, root),)
        yield channel.send(send[:first], root), channel.send(send[first:], root)
        return
    rests = []
    for peer, view in enumerate(blocks(recv, channel.size)):
        if peer == root:
            deliver(send, view)
            continue
        beginning = channel.recv(view[:first], peer)
        rests.append(channel.recv(view[first:], peer))
        yield channel.send(NOTHING, peer), beginning
    yield rests


def _scatter_in_batches(
    channel: Channel, send: memoryview, recv: memoryview, root: int, batch: int
) -> Schedule:
    if channel.rank != root:
        yield (channel.recv(recv, root),)
        return
    sends = blocks(send, channel.size)
    for first in range(0, channel.size, batch):
        peers = range(first, min(first + batch, channel.size))
        yield [channel.send(sends[peer], peer) for peer in peers if peer != root]
    deliver(sends[root], recv)


def one_by_one_scatter(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    return _scatter_in_batches(channel, send, recv, root, 1)


def limited_scatter(
    channel: Channel, send: memoryview, recv: memoryview, root: int, *, max_requests: int
) -> Schedule:
    """Wait after every `max_requests` sends, or only at the end if that is 0 or 1."""
    return _scatter_in_batches(channel, send, recv, root, max_requests if max_requests > 1 else channel.size)
