"""Runs random collectives and compares each with a plain reference.

    properties.py SEED ROUNDS PREFERENCE...

Every rank draws the same numbers, so each knows all inputs and works out what it must get. Each round
takes a random part of the world in a random order, once for each coll preference.
"""

import operator
import os
import random
import sys
from array import array
from functools import reduce
from itertools import accumulate, chain
from typing import NamedTuple

from mpi4py import MPI

GAP = 77
WORLD = MPI.COMM_WORLD
NUMBERS = [256 + 7 * index % 5003 for index in range(5003)] * 50
# Real releases can run this program too, which checks the reference. 4.1 has no persistent collectives.
HAS_PERSISTENT = MPI.get_vendor()[0] != "Open MPI" or MPI.get_vendor()[1] >= (5,)


class Kind(NamedTuple):
    """A datatype. Items are numbers; with `gaps` each is followed by a slot that must stay untouched."""

    code: str
    datatype: MPI.Datatype
    gaps: bool = False

    def buffer(self, items):
        if not self.gaps:
            return array(self.code, items)
        buffer = array(self.code, [GAP]) * (2 * len(items))
        buffer[::2] = array(self.code, items)
        return buffer


def compose(first, second):
    """Compose two maps x -> a * x + b, packed as a * 256 + b. It is associative, and does not commute."""
    (a, b), (c, d) = divmod(first, 256), divmod(second, 256)
    return a * c % 251 * 256 + (a * d + b) % 251


def compose_buffers(source, target, datatype):
    stride = datatype.extent // 4
    firsts, seconds = memoryview(source).cast("B").cast("i"), memoryview(target).cast("B").cast("i")
    for index in range(0, len(seconds), stride):
        seconds[index] = compose(firsts[index], seconds[index])


INT, DOUBLE, SHORT = Kind("i", MPI.INT), Kind("d", MPI.DOUBLE), Kind("h", MPI.SHORT)
SPACED = Kind("i", MPI.INT.Create_resized(0, 8).Commit(), gaps=True)
COMPOSE = MPI.Op.Create(compose_buffers, commute=False)
REDUCTIONS = [
    (INT, MPI.SUM, operator.add),
    (DOUBLE, MPI.SUM, operator.add),
    (SHORT, MPI.MAX, max),
    (INT, COMPOSE, compose),
    (SPACED, COMPOSE, compose),
]
# Some of tuned's algorithms, when they are forced, are wrong for an operation that does not commute.
if os.environ.get("ONLY_COMMUTATIVE"):
    REDUCTIONS = [each for each in REDUCTIONS if each[1] is not COMPOSE]


class Trial:
    """One collective's inputs. On an intercommunicator `peers` counts the other group."""

    def __init__(self, comm, side, seed):
        self.comm, self.side, self.seed = comm, side, seed
        self.draw = random.Random(seed)
        self.inter = comm.Is_inter()
        self.other = 1 - side if self.inter else side
        self.rank = comm.rank
        self.peers = range(comm.remote_size if self.inter else comm.size)
        self.kind, self.op, self.function = self.draw.choice(REDUCTIONS)
        self.count = self.draw.choice([0, 1, 1, 2, 3, 7, 33, 300])
        if self.draw.random() < 0.07 and self.op is not COMPOSE:
            self.count = self.draw.randrange(9000, 20000)
        self.form = self.draw.choice(["blocking"] * 3 + ["nonblocking"] + ["persistent"] * HAS_PERSISTENT)
        self.in_place = self.draw.random() < 0.4 and not self.inter
        self._choose_root()

    def _choose_root(self):
        root_side = self.draw.randrange(2) if self.inter else self.side
        size = self.comm.size if root_side == self.side else len(self.peers)
        self.root_rank = self.root = int(self.draw.random() * size)
        self.is_root = root_side == self.side and self.rank == self.root_rank
        self.is_leaf = root_side == self.other
        if not self.is_leaf:
            self.root = MPI.ROOT if self.is_root else MPI.PROC_NULL

    def items(self, side, rank, count=None, to=0):
        start = (self.seed + 1009 * side + 131 * rank + 37 * to) % 5000
        return NUMBERS[start : start + (self.count if count is None else count)]

    def own(self, count=None, to=0):
        return self.items(self.side, self.rank, count, to)

    def theirs(self, rank, count=None, to=0):
        return self.items(self.other, rank, count, to)

    def uneven(self, *ranks):
        return (self.seed + sum(ranks)) % 3 * self.count // 2

    def folded(self, ranks, count=None):
        inputs = (self.theirs(rank, count) for rank in ranks)
        return reduce(lambda left, right: list(map(self.function, left, right)), inputs)

    def spec(self, items):
        return [self.kind.buffer(items), self.kind.datatype]

    def vector(self, parts):
        """Lay out the parts backwards, with a gap after each, so that displacements matter."""
        counts = [len(part) for part in parts]
        starts = list(accumulate((count + 1 for count in counts[:0:-1]), initial=0))[::-1]
        items = joined([*part, GAP] for part in parts[::-1])
        return [self.kind.buffer(items), (counts, starts), self.kind.datatype]

    def call(self, name, *arguments, **options):
        if self.form == "blocking":
            getattr(self.comm, name)(*arguments, **options)
        elif self.form == "nonblocking":
            getattr(self.comm, f"I{name.lower()}")(*arguments, **options).Wait()
        else:
            request = getattr(self.comm, f"{name}_init")(*arguments, **options)
            request.Start()
            request.Wait()
            request.Free()


def blank(items):
    return [0] * len(items)


def joined(parts):
    return list(chain.from_iterable(parts))


def barrier(t):
    t.call("Barrier")
    return None, None


def bcast(t):
    wanted = t.theirs(t.root_rank) if t.is_leaf else t.own()
    data = t.spec(blank(wanted) if t.is_leaf and not t.is_root else wanted)
    t.call("Bcast", data, root=t.root)
    return data, t.spec(wanted)


def _collect(t, name, rooted):
    """Gather, allgather, and their vector forms."""
    uneven = name.endswith("v")
    layout = t.vector if uneven else lambda parts: t.spec(joined(parts))
    parts = [t.theirs(peer, t.uneven(peer) if uneven else None) for peer in t.peers]
    receives = t.is_root or not rooted
    in_place = t.in_place and receives
    recv = layout([part if in_place and peer == t.rank else blank(part) for peer, part in enumerate(parts)])
    send = t.spec(t.own(t.uneven(t.rank) if uneven else None)) if t.is_leaf or not rooted else None
    t.call(name, MPI.IN_PLACE if in_place else send, recv if receives else None, *[t.root][:rooted])
    return (recv, layout(parts)) if receives else (None, None)


def _spread(t, name):
    uneven = name.endswith("v")
    parts = [t.own(t.uneven(peer) if uneven else None, peer) for peer in t.peers]
    send = (t.vector(parts) if uneven else t.spec(joined(parts))) if t.is_root else None
    wanted = t.theirs(t.root_rank, t.uneven(t.rank) if uneven else None, t.rank)
    recv = t.spec(blank(wanted)) if t.is_leaf else None
    in_place = t.in_place and t.is_root
    t.call(name, send, MPI.IN_PLACE if in_place else recv, root=t.root)
    return (recv, t.spec(wanted)) if t.is_leaf and not in_place else (None, None)


def _exchange(t, name):
    counts = [t.count if name == "Alltoall" else t.uneven(t.rank, peer) for peer in t.peers]

    def layout(parts):
        if name == "Alltoall":
            return t.spec(joined(parts))
        buffer, (_, starts), datatype = spec = t.vector(parts)
        in_bytes = [buffer, (counts, [start * datatype.extent for start in starts]), [datatype] * len(parts)]
        return spec if name == "Alltoallv" else in_bytes

    wanted = [t.theirs(peer, counts[peer], t.rank) for peer in t.peers]
    send = layout([t.own(counts[peer], peer) for peer in t.peers])
    recv = send if t.in_place else layout([blank(part) for part in wanted])
    t.call(name, MPI.IN_PLACE if t.in_place else send, recv)
    return recv, layout(wanted)


def _fold(t, name, ranks):
    """Allreduce and the scans."""
    recv = t.spec(t.own() if t.in_place else blank(t.own()))
    t.call(name, MPI.IN_PLACE if t.in_place else t.spec(t.own()), recv, op=t.op)
    return (recv, t.spec(t.folded(ranks))) if ranks else (None, None)


def reduce_to_root(t):
    in_place = t.in_place and t.is_root
    recv = t.spec(t.own() if in_place else blank(t.own())) if t.is_root else None
    send = t.spec(t.own()) if t.is_leaf else None
    t.call("Reduce", MPI.IN_PLACE if in_place else send, recv, op=t.op, root=t.root)
    return (recv, t.spec(t.folded(t.peers))) if t.is_root else (None, None)


def _reduce_scatter(t, name):
    # The two groups of an intercommunicator must give equally much.
    share = t.count // 3 * (len(t.peers) if t.inter else 1)
    even = name.endswith("block") or t.inter
    counts = [share if even else t.uneven(rank) for rank in range(t.comm.size)]
    start, mine = sum(counts[: t.rank]), counts[t.rank]
    wanted = t.folded(t.peers, sum(counts))[start : start + mine]
    send = t.spec(t.own(sum(counts)))
    recv = send if t.in_place else t.spec(blank(wanted))
    options = {} if name.endswith("block") else {"recvcounts": counts}
    t.call(name, MPI.IN_PLACE if t.in_place else send, recv, op=t.op, **options)
    wanted = t.spec(wanted)
    return [recv[0][: len(wanted[0])]], wanted


CHECKS = {
    "barrier": barrier,
    "bcast": bcast,
    "gather": lambda t: _collect(t, "Gather", True),
    "gatherv": lambda t: _collect(t, "Gatherv", True),
    "allgather": lambda t: _collect(t, "Allgather", False),
    "allgatherv": lambda t: _collect(t, "Allgatherv", False),
    "scatter": lambda t: _spread(t, "Scatter"),
    "scatterv": lambda t: _spread(t, "Scatterv"),
    "alltoall": lambda t: _exchange(t, "Alltoall"),
    "alltoallv": lambda t: _exchange(t, "Alltoallv"),
    "alltoallw": lambda t: _exchange(t, "Alltoallw"),
    "reduce": reduce_to_root,
    "allreduce": lambda t: _fold(t, "Allreduce", t.peers),
    "reduce_scatter": lambda t: _reduce_scatter(t, "Reduce_scatter"),
    "reduce_scatter_block": lambda t: _reduce_scatter(t, "Reduce_scatter_block"),
    "scan": lambda t: _fold(t, "Scan", range(t.rank + 1)),
    "exscan": lambda t: _fold(t, "Exscan", range(t.rank)),
}


def check_all(comm, side, seed, preference):
    comm = comm.Dup(MPI.Info.Create({"ompi_comm_coll_preference": preference}))
    for index, (name, check) in enumerate(CHECKS.items()):
        if not (comm.Is_inter() and name.endswith("scan")):
            trial = Trial(comm, side, seed + index)
            got, wanted = check(trial)
            assert got is wanted or got[0] == wanted[0], (name, preference, vars(trial))
    comm.Free()


def check_large(comm, preference):
    """Reach the algorithms for large data, which random counts seldom do."""
    comm = comm.Dup(MPI.Info.Create({"ompi_comm_coll_preference": preference}))
    for name, in_place in ("allreduce", False), ("allreduce", True), ("alltoall", False):
        trial = Trial(comm, 0, 0)
        trial.kind, trial.op, trial.function = DOUBLE, MPI.SUM, operator.add
        trial.form, trial.in_place = "blocking", in_place
        trial.count = 32768 * min(comm.size, 5) + 1 if name == "allreduce" else 4099
        got, wanted = CHECKS[name](trial)
        assert got[0] == wanted[0], (name, preference, in_place)


def main(seed, rounds, preferences):
    draw = random.Random(seed)
    for number in range(rounds):
        order = draw.sample(range(WORLD.size), WORLD.size)
        # Every other round keeps the whole world, whose layout the test chose.
        cut = draw.randrange(1, WORLD.size) if number % 2 else WORLD.size
        side = int(order.index(WORLD.rank) >= cut)
        part = WORLD.Split(side, order.index(WORLD.rank))
        comms = [part]
        if cut < WORLD.size:
            comms.append(part.Create_intercomm(0, WORLD, order[0 if side else cut]))
        for comm in comms:
            for preference in preferences:
                check_all(comm, side, draw.randrange(1 << 30), preference)
    if "tuned" in preferences and not os.environ.get("ONLY_COMMUTATIVE"):
        check_large(WORLD, "tuned")
    if WORLD.rank == 0:
        print("all agree")


main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
