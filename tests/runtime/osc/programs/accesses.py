"""Every synchronisation mode and access, on windows of each flavor named in the arguments."""

import random
import sys
from array import array

from checking import fails, left, right, size, world
from mpi4py import MPI

me = world.rank
ITEMS = 40_000  # more than any eager limit


def ints(*values):
    return array("q", values)


def make(flavor):
    """Give a window, this rank's items, and a function from a rank and an index to a displacement."""
    if flavor == "dynamic":
        win, memory = MPI.Win.Create_dynamic(comm=world), bytearray(8 * ITEMS)
        win.Attach(memory)
        bases = world.allgather(MPI.Get_address(memory))
        return win, memoryview(memory).cast("q"), lambda rank, index: bases[rank] + 8 * index
    if flavor == "create":
        win = MPI.Win.Create(bytearray(8 * ITEMS), 8, comm=world)
    else:
        win = (MPI.Win.Allocate if flavor == "allocate" else MPI.Win.Allocate_shared)(
            8 * ITEMS, 8, comm=world
        )
    return win, memoryview(win).cast("q"), lambda rank, index: index


def fences(win, mine, at):
    generator = random.Random(me)
    sent = ints(*(generator.randrange(1 << 40) for _ in range(ITEMS)))
    back = ints(*[0] * ITEMS)
    win.Fence()
    win.Put(sent, right, at(right, 0))
    win.Put(None, MPI.PROC_NULL)
    win.Fence()
    win.Get(back, right, at(right, 0))
    win.Fence()
    assert back == sent
    assert mine[0] == random.Random(left).randrange(1 << 40)

    every_other = MPI.LONG_LONG.Create_vector(3, 1, 2).Commit()
    mine[:6] = ints(*[0] * 6)
    win.Fence()
    win.Accumulate(ints(1, 2, me), 0, (at(0, 0), 1, every_other))
    win.Fence()
    spread = ints(*[-1] * 5)
    win.Get([spread, 1, every_other], 0, (at(0, 0), 1, every_other))
    win.Fence(MPI.MODE_NOSUCCEED)
    assert spread == ints(size, -1, 2 * size, -1, sum(range(size)))


def post_start(win, mine, at):
    group = win.Get_group()
    for turn, assertion in enumerate((0, MPI.MODE_NOCHECK)):
        win.Post(group.Incl([left]), assertion)
        assert not win.Test()
        world.Barrier()
        win.Start(group.Incl([right]), assertion)
        win.Put(ints(100 * turn + me), right, at(right, 7))
        win.Complete()
        win.Wait()
        assert mine[7] == 100 * turn + left


def locks(win, mine, at):
    mine[:3] = ints(0, 0, -1)
    world.Barrier()
    value, old, tickets = ints(0), ints(0), []
    for _ in range(10):  # counts right only if the lock excludes
        win.Lock(0)
        win.Rget(value, 0, at(0, 0)).Wait()
        win.Rput(ints(value[0] + 1), 0, at(0, 0)).Wait()
        win.Unlock(0)
    world.Barrier()
    win.Lock_all()
    for _ in range(10):
        win.Fetch_and_op(ints(1), old, 0, at(0, 1))
        win.Flush_local(0)
        tickets.append(old[0])
    win.Compare_and_swap(ints(me), ints(-1), old, 0, at(0, 2))
    win.Flush_all()
    winners = world.allreduce(old[0] == -1)
    win.Raccumulate(ints(5), right, at(right, 9), MPI.REPLACE).Wait()
    win.Rget_accumulate(ints(7), old, right, at(right, 9), MPI.MAX).Wait()
    win.Get_accumulate(None, value, right, at(right, 9), MPI.NO_OP)
    win.Flush_local_all()
    win.Sync()
    win.Unlock_all()
    assert (old[0], value[0], winners) == (5, 7, 1)
    assert sorted(world.allreduce(tickets)) == list(range(10 * size))
    assert me != 0 or mine[0] == 10 * size


def misuse(win, mine, at):
    calls = [win.Complete, win.Wait, win.Unlock_all, win.Flush_all, lambda: win.Unlock(0)]
    for call in [*calls, lambda: win.Put(ints(1), 0, at(0, 0))]:
        with fails(MPI.ERR_RMA_SYNC):
            call()
    with fails(MPI.ERR_RANK):
        win.Lock(size)
    with fails(MPI.ERR_LOCKTYPE):
        win.Lock(0, 99)
    win.Lock(right, MPI.LOCK_SHARED)
    for call in (win.Fence, win.Lock_all, lambda: win.Lock(right), lambda: win.Start(MPI.GROUP_EMPTY)):
        with fails(MPI.ERR_RMA_SYNC):
            call()
    with fails(MPI.ERR_RMA_RANGE):
        win.Put(ints(1, 2), right, at(right, ITEMS - 1))
        win.Flush(right)
    with fails(MPI.ERR_TRUNCATE):
        win.Put(ints(1, 2), right, (at(right, 0), 1))
    with fails(MPI.ERR_OP):
        win.Accumulate(array("d", [1]), right, at(right, 0), MPI.BAND)
    with fails(MPI.ERR_ARG):
        win.Accumulate(array("d", [1]), right, (at(right, 0), 1, MPI.INT64_T))
    win.Unlock(right)
    with fails(MPI.ERR_RMA_ATTACH if win.flavor == MPI.WIN_FLAVOR_DYNAMIC else MPI.ERR_RMA_FLAVOR):
        win.Attach(mine)


def shared(win, mine, at):
    mine[0] = me
    win.Fence()
    memory, unit = win.Shared_query(right)
    assert (memoryview(memory).cast("q")[0], unit) == (right, 8)
    assert win.Shared_query(MPI.PROC_NULL)[0].address + 8 * ITEMS * me == win.attrs[0]
    win.Fence()


for flavor in sys.argv[1:]:
    window = make(flavor)
    for check in (fences, post_start, locks, misuse, *[shared] * (flavor == "shared")):
        check(*window)
        world.Barrier()
    if flavor == "dynamic":
        window[0].Detach(window[1])
    window[0].Free()
