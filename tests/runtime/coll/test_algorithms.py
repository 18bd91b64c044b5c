"""Each of tuned's algorithms against a plain reference, with all ranks played in one process.

A send here completes only when its receive has started, so an algorithm that counts on buffering hangs.
"""

import random
from collections import defaultdict, deque
from functools import reduce
from itertools import accumulate, pairwise

import pytest

from mpibed_runtime.coll.tuned.catalogue import ALGORITHMS, Choice, load, settings
from mpibed_runtime.core.op import Reduction

ITEM = 2
NEED_COMMUTING = {
    "allreduce": ("ring", "segmented_ring"),
    "reduce": ("chain", "pipeline", "binary", "binomial"),
    "reduce_scatter": ("recursive_halving", "ring"),
    "reduce_scatter_block": ("recursive_halving",),  # it turns to the communicator's own collectives
}


def add(left, right):
    return bytes((x + y) % 251 for x, y in zip(left, right, strict=True))


def compose(left, right):
    """Each item is a map x -> a * x + b. Composing them is associative, and does not commute."""
    maps = zip(left[::2], left[1::2], right[::2], right[1::2], strict=True)
    return bytes(byte for a, b, c, d in maps for byte in (a * c % 251, (a * d + b) % 251))


class Message:
    def __init__(self, data):
        self.data, self.done = data, False


class Wire:
    """One rank's channel."""

    def __init__(self, rank, size, queues):
        self.rank, self.size, self.queues = rank, size, queues

    def send(self, data, peer):
        return self._post(data, self.rank, peer, 0)

    def recv(self, buffer, peer):
        return self._post(buffer, peer, self.rank, 1)

    def _post(self, data, source, target, side):
        assert 0 <= min(source, target) <= max(source, target) < self.size
        sends, receives = queue = self.queues[source, target]
        queue[side].append(message := Message(data))
        if sends and receives:
            send, receive = sends.popleft(), receives.popleft()
            receive.data[:] = send.data
            send.done = receive.done = True
        return message


def play(algorithm, arguments, draw):
    """Run a schedule for each rank, in a random order. Give the ranks' starts and ends, as they happened."""
    queues = defaultdict(lambda: (deque(), deque()))
    tuning = settings(algorithm, Choice(0, *(draw.choice([0, 0, 1, 2, 3, 7, 20]) for _ in range(4))))
    waiting = dict.fromkeys(range(len(arguments)), ())
    schedules, events = {}, []
    while waiting:
        ready = [rank for rank, messages in waiting.items() if all(message.done for message in messages)]
        assert ready, f"deadlock, with {tuning}"
        rank = draw.choice(ready)
        if rank not in schedules:
            schedules[rank] = algorithm(Wire(rank, len(arguments), queues), *arguments[rank], **tuning)
            events.append("start")
        waiting[rank] = next(schedules[rank], None)
        if waiting[rank] is None:
            del waiting[rank]
            events.append("end")
    assert not any(any(queue) for queue in queues.values()), "a message was left over"
    return events


def cut(data, sizes):
    return [data[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


class Trial:
    def __init__(self, operation, size, draw, commutes):
        self.operation, self.ranks, self.draw = operation, range(size), draw
        self.root = draw.randrange(size)
        self.block = ITEM * draw.choice([0, 1, 2, 3, size - 1, size, size + 1, 67])
        uneven = operation in ("allgatherv", "alltoallv", "reduce_scatter")
        self.sizes = [ITEM * draw.randrange(4) if uneven else self.block for _ in self.ranks]
        self.layout = draw.choice(["apart", "apart", "in place", "in one array"])
        self.function = add if commutes else compose
        self.op = Reduction(ITEM, commutes, self._apply)

    def _apply(self, source, target):
        target[:] = self.function(source, target)

    def data(self, length):
        return bytes(byte % 251 for byte in self.draw.randbytes(length))

    def buffers(self, data, length, at=0):
        """Give a send buffer with `data` and a receive buffer. In place, the shorter is at `at`."""
        if self.layout == "apart" or (self.layout == "in place" and at is None):
            return memoryview(data), memoryview(bytearray(length))
        if self.layout == "in one array":
            both = memoryview(bytearray(data + bytes(length)))
            return both[: len(data)], both[len(data) :]
        if len(data) >= length:
            send = memoryview(bytearray(data))
            return send, send if len(data) == length else send[at : at + length]
        recv = memoryview(bytearray(length))
        recv[at : at + len(data)] = data
        return recv[at : at + len(data)], recv

    # Each of these gives, for every rank: its arguments, the buffer to look at, and what must be in it.

    def bcast(self):
        data = self.data(self.block)
        for rank in self.ranks:
            buffer = memoryview(data if rank == self.root else bytearray(self.block))
            yield (buffer, self.root), buffer, data

    def gathers(self):
        parts = [self.data(size) for size in self.sizes]
        for rank in self.ranks:
            whole = b"".join(parts) if self.operation != "gather" or rank == self.root else b""
            send, recv = self.buffers(parts[rank], len(whole), sum(self.sizes[:rank]) if whole else None)
            rest = {"gather": (recv, self.root), "allgather": (recv,), "allgatherv": (cut(recv, self.sizes),)}
            yield (send, *rest[self.operation]), recv, whole

    def scatter(self):
        whole = self.data(sum(self.sizes))
        for rank, part in enumerate(cut(whole, self.sizes)):
            own = (whole, self.block, rank * self.block) if rank == self.root else (b"", self.block, None)
            send, recv = self.buffers(*own)
            yield (send, recv, self.root), recv, part

    def alltoalls(self):
        parts = [[self.data(self.sizes[rank - peer]) for peer in self.ranks] for rank in self.ranks]
        for rank in self.ranks:
            wanted = [theirs[rank] for theirs in parts]
            send, recv = self.buffers(b"".join(parts[rank]), sum(self.sizes), None)
            by_peer = cut(send, map(len, parts[rank])), cut(recv, map(len, wanted))
            yield by_peer if self.operation == "alltoallv" else (send, recv), recv, b"".join(wanted)

    def reductions(self):
        inputs = [self.data(self.block) for _ in self.ranks]
        for rank in self.ranks:
            taken = {"scan": inputs[: rank + 1], "exscan": inputs[:rank]}.get(self.operation, inputs)
            idle = self.operation == "reduce" and rank != self.root
            send, recv = self.buffers(inputs[rank], 0 if idle else self.block)
            wanted = reduce(self.function, taken) if taken and not idle else bytes(recv)
            yield (send, recv, self.op, *[self.root] * (self.operation == "reduce")), recv, wanted

    def reduce_scatters(self):
        inputs = [self.data(sum(self.sizes)) for _ in self.ranks]
        sizes = [self.sizes] * (self.operation == "reduce_scatter")
        for data, wanted in zip(inputs, cut(reduce(self.function, inputs), self.sizes), strict=True):
            send, recv = self.buffers(data, len(wanted))
            yield (send, recv, *sizes, self.op), recv, wanted


SET_UP = {"bcast": Trial.bcast, "scatter": Trial.scatter}
SET_UP |= dict.fromkeys(["gather", "allgather", "allgatherv"], Trial.gathers)
SET_UP |= dict.fromkeys(["alltoall", "alltoallv"], Trial.alltoalls)
SET_UP |= dict.fromkeys(["reduce", "allreduce", "scan", "exscan"], Trial.reductions)
SET_UP |= dict.fromkeys(["reduce_scatter", "reduce_scatter_block"], Trial.reduce_scatters)


def sizes_for(name):
    return [2] * 20 if name == "two_proc" else [*range(2, 10)] * 5 + [*range(10, 20), 27, 32]


# The composed algorithms need a communicator, so test_properties.py has them.
WITH_DATA = [
    (operation, name)
    for operation in SET_UP
    for name, algorithm in ALGORITHMS[operation].items()
    if not algorithm.startswith("composed.")
]


@pytest.mark.parametrize(("operation", "name"), WITH_DATA)
def test_algorithm_agrees_with_the_reference(operation, name):
    draw = random.Random(f"{operation} {name}")
    for size in sizes_for(name):
        commutes = name in NEED_COMMUTING.get(operation, ()) or draw.random() < 0.6
        trial = Trial(operation, size, draw, commutes)
        arguments, results, wanted = zip(*SET_UP[operation](trial), strict=True)
        play(load(operation, name), arguments, draw)
        assert tuple(map(bytes, results)) == wanted, vars(trial)


@pytest.mark.parametrize("name", ALGORITHMS["barrier"])
def test_no_rank_leaves_a_barrier_before_all_have_come(name):
    draw = random.Random(name)
    for size in sizes_for(name):
        assert play(load("barrier", name), [()] * size, draw) == ["start"] * size + ["end"] * size
