"""Each collective for buffers runs in its three forms, on contiguous and on scattered items."""

from itertools import product

import mpi4py
from checking import blank, fails, ints, left, rank, right, run_checks, size, world
from mpi4py import MPI

SPACED = MPI.INT.Create_resized(0, 8).Commit()
ROOT = size - 1
RANKS = list(range(size))
TOTAL = sum(RANKS)
COUNTS = [peer + 1 for peer in RANKS]
RAGGED = [peer for peer in RANKS for _ in range(peer + 1)]


def add(source, target, datatype):
    source, target = source.cast("i"), target.cast("i")
    for index in range(0, len(target), datatype.extent // 4):
        target[index] += source[index]


ADD = MPI.Op.Create(add, commute=True)


class Items:
    def __init__(self, values, datatype):
        self.step, self.datatype = datatype.extent // 4, datatype
        self.memory = blank(len(values) * self.step)
        self.memory[:: self.step] = ints(values)

    def spec(self, *layout):
        return [self.memory, *layout, self.datatype]

    def holds(self, values):
        return self.memory == Items(values, self.datatype).memory


def variants(comm=world):
    """Yield a way to call a collective by name, a maker of buffers, and a sum that suits them."""

    def persistent(name, *args):
        request = getattr(comm, f"{name}_init")(*args)
        request.Start()
        request.Wait()
        request.Free()

    forms = (
        lambda name, *args: getattr(comm, name)(*args),
        lambda name, *args: getattr(comm, f"I{name.lower()}")(*args).Wait(),
        persistent,
    )
    for call, (datatype, op) in product(forms, ((MPI.INT, MPI.SUM), (SPACED, ADD))):
        yield call, lambda values, datatype=datatype: Items(values, datatype), op


def only_own(values):
    return [value if value == rank else -5 for value in values]


def check_rooted():
    for call, items, op in variants():
        call("Barrier")
        data = items([rank, 7])
        call("Bcast", data.spec(), ROOT)
        assert data.holds([ROOT, 7])
        for suffix, layout, whole in (("", (), RANKS), ("v", (COUNTS,), RAGGED)):
            own = [rank] * whole.count(rank)
            for in_place in (False, rank == ROOT):
                many, one = items(only_own(whole)), items(own)
                call(f"Gather{suffix}", MPI.IN_PLACE if in_place else one.spec(), many.spec(*layout), ROOT)
                assert many.holds(whole if rank == ROOT else only_own(whole))
                one = items([-5] * len(own))
                call(f"Scatter{suffix}", many.spec(*layout), MPI.IN_PLACE if in_place else one.spec(), ROOT)
                assert in_place or one.holds(own)
        result = items([rank])
        call("Reduce", MPI.IN_PLACE if rank == ROOT else result.spec(), result.spec(), op, ROOT)
        assert result.holds([TOTAL if rank == ROOT else rank])


def check_all_to_all():
    for (call, items, _), in_place in product(variants(), (False, True)):
        for suffix, layout, whole in (("", (), RANKS), ("v", (COUNTS,), RAGGED)):
            many, one = items(only_own(whole)), items([rank] * whole.count(rank))
            call(f"Allgather{suffix}", MPI.IN_PLACE if in_place else one.spec(), many.spec(*layout))
            assert many.holds(whole)
        for suffix in ("", "v", "w"):
            send, into = (items([10 * rank + peer for peer in RANKS]) for _ in range(2))
            specs = [
                [each.memory, [each.datatype] * size] if suffix == "w" else each.spec()
                for each in (send, into)
            ]
            call(f"Alltoall{suffix}", MPI.IN_PLACE if in_place else specs[0], specs[1])
            assert into.holds([10 * peer + rank for peer in RANKS])


def check_reductions():
    for (call, items, op), in_place in product(variants(), (False, True)):
        prefix = sum(range(rank))
        for name, expected in (("Allreduce", TOTAL), ("Scan", prefix + rank), ("Exscan", prefix)):
            send, into = items([rank]), items([rank])
            call(name, MPI.IN_PLACE if in_place else send.spec(), into.spec(), op)
            assert into.holds([expected])
        for name, whole, counts in (
            ("Reduce_scatter_block", RANKS, ()),
            ("Reduce_scatter", RAGGED, (COUNTS,)),
        ):
            own = [rank * size] * whole.count(rank)
            into = items(whole if in_place else [-5] * len(own))
            call(name, MPI.IN_PLACE if in_place else items(whole).spec(), into.spec(), *counts, op)
            assert list(into.memory[:: into.step][: len(own)]) == own
    into = blank(rank + 1)
    world.Reduce_scatter(ints(RAGGED), into)
    assert list(into) == [rank * size] * (rank + 1)
    world.Allreduce(None, into := ints([rank]))
    assert into[0] == TOTAL
    pair = ints([rank % 2, rank])
    world.Allreduce(MPI.IN_PLACE, [pair, MPI.TWOINT], MPI.MAXLOC)
    assert list(pair) == [1, 1]


def check_persistent_reads_its_buffer_at_each_start():
    data = Items(RANKS, SPACED)
    request = world.Alltoall_init(MPI.IN_PLACE, data.spec(), MPI.INFO_NULL)
    for expected in ([rank] * size, RANKS):
        request.Start()
        request.Wait()
        assert data.holds(expected)


def check_scatter_in_place_from_read_only_memory():
    into = bytearray(1)
    world.Scatter(bytes(RANKS), into if rank else MPI.IN_PLACE)
    assert into[0] == rank


def check_absolute_addresses():
    send, into = ints([rank] * size), blank(size)

    def spec(memory):
        types = [
            MPI.INT.Create_hindexed([1], [MPI.Get_address(memory) + 4 * peer]).Commit() for peer in RANKS
        ]
        return [MPI.BOTTOM, ([1] * size, [0] * size), types]

    world.Ialltoallw(spec(send), spec(into)).Wait()
    assert list(into) == RANKS


def check_bad_arguments():
    one, many = blank(1), blank(size)
    for error, call in (
        (MPI.ERR_ROOT, lambda: world.Bcast(one, size)),
        (MPI.ERR_ROOT, lambda: world.reduce(0, root=-1)),
        (MPI.ERR_OP, lambda: world.Allreduce(one, blank(1), MPI.REPLACE)),
        (MPI.ERR_OP, lambda: world.Allreduce(one, blank(1), MPI.OP_NULL)),
        (MPI.ERR_OP, lambda: world.Allreduce([one, MPI.FLOAT], [blank(1), MPI.FLOAT], MPI.BXOR)),
        (MPI.ERR_OP, lambda: world.Allreduce([many, 1, SPACED], [blank(size), 1, SPACED])),
        (MPI.ERR_OP, lambda: world.Allreduce(MPI.IN_PLACE, [one, MPI.INT.Dup()])),
        (MPI.ERR_ARG, lambda: world.Gather(MPI.IN_PLACE, None, right)),
        (ValueError, lambda: world.Allreduce(one, many)),
        (ValueError, lambda: world.Allreduce(one, [blank(1), MPI.FLOAT])),
        (ValueError, lambda: world.Allgather(one, blank(size + 1))),
        (ValueError, lambda: world.Allgatherv(one, [many, [1]])),
        (ValueError, lambda: world.Reduce_scatter(many, one, [2] * size)),
        (ValueError, lambda: world.Reduce_scatter(many, [one, MPI.FLOAT], [1] * size)),
        (ValueError, lambda: world.Reduce_scatter(MPI.IN_PLACE, many)),
        (ValueError, lambda: world.Alltoallw([many], [many])),
        (ValueError, lambda: world.Alltoallw(MPI.IN_PLACE, [many, [MPI.INT]])),
        (ValueError, lambda: world.Alltoallw(MPI.IN_PLACE, [MPI.BOTTOM, [MPI.INT] * size])),
        (ValueError, lambda: world.alltoall([1])),
    ):
        with fails(error):
            call()


def check_objects():
    words = [str(peer) for peer in RANKS]
    for mpi4py.rc.fast_reduce, root in product((False, True), RANKS):
        comm = world.Dup()
        comm.barrier()
        assert comm.bcast([rank], root) == [root]
        assert comm.gather(str(rank), root) == (words if rank == root else None)
        assert comm.scatter(words if rank == root else None, root) == str(rank)
        assert comm.allgather(str(rank)) == words
        assert comm.alltoall([(rank, peer) for peer in RANKS]) == [(peer, rank) for peer in RANKS]
        assert comm.reduce([rank], root=root) == (RANKS if rank == root else None)
        assert comm.allreduce(str(rank)) == "".join(words)
        assert comm.allreduce((-rank, rank), MPI.MINLOC) == (-ROOT, ROOT)
        assert comm.scan([rank]) == RANKS[: rank + 1] and comm.exscan([rank]) == (RANKS[:rank] or None)
        own = [rank]
        assert comm.allreduce(own, lambda x, y: x.extend(y) or x) == RANKS and own == [rank]
        comm.Free()


def check_intercommunicator():
    alone = rank == 0
    inter = world.Split(alone).Create_intercomm(0, world, int(alone))
    remote = RANKS[1:] if alone else [0]
    root = 0 if alone else MPI.ROOT if rank == 1 else MPI.PROC_NULL  # rank 1 serves rank 0
    assert inter.allgather(rank) == remote and inter.allreduce([rank]) == remote
    assert inter.bcast(rank, root) == (1 if alone else None)
    assert inter.reduce([rank], root=root) == ([0] if rank == 1 else None)
    for call, items, op in variants(inter):
        data, into = items([rank]), items([-5] * len(remote))
        call("Allgatherv", data.spec(), into.spec())
        assert into.holds(remote)
        for name, args in (("Gather", ()), ("Gatherv", ()), ("Reduce", (op,))):
            into = items([-5])
            call(name, items([8]).spec(), into.spec(), *args, root)
            assert into.holds([8 if rank == 1 else -5])
        call("Bcast", data.spec(), root)
        assert data.holds([rank or 1])
    with fails(MPI.ERR_ARG):
        inter.Allreduce(MPI.IN_PLACE, blank(1))


def check_neighbourhoods():
    ring = world.Create_cart([size], True)
    assert ring.neighbor_allgather(rank) == [left, right]
    assert ring.neighbor_alltoall(["to left", "to right"]) == ["to right", "to left"]
    assert world.Create_cart([size]).neighbor_allgather(rank)[0] == (left if rank else None)
    for call, items, _ in variants(ring):
        for suffix in ("", "v"):
            into = items([-5, -5])
            call(f"Neighbor_allgather{suffix}", items([rank]).spec(), into.spec())
            assert into.holds([left, right])
        for suffix in ("", "v", "w"):
            send, into = items([rank, rank + 10]), items([-5, -5])
            specs = [
                [each.memory, [each.datatype] * 2] if suffix == "w" else each.spec() for each in (send, into)
            ]
            call(f"Neighbor_alltoall{suffix}", *specs)
            assert into.holds([left + 10, right])


run_checks(globals())
