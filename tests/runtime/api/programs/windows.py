"""What a window does apart from moving data, which `tests/runtime/osc` checks. For two ranks."""

from array import array

from checking import blank, fails, ints, rank, right, run_checks, world
from mpi4py import MPI


def check_bad_windows():
    inter = MPI.COMM_SELF.Create_intercomm(0, world, right)
    for error, call in (
        (MPI.ERR_SIZE, lambda: MPI.Win.Allocate(-1)),
        (MPI.ERR_DISP, lambda: MPI.Win.Allocate(8, 0)),
        (TypeError, lambda: MPI.Win.Allocate(8, comm=inter)),
        (MPI.ERR_BASE, lambda: MPI.Win.Create_dynamic().Detach(blank(1))),
    ):
        with fails(error):
            call()


def check_hints():
    win = MPI.Win.Allocate(8, info=MPI.Info.Create({"accumulate_ordering": "none"}))
    assert (win.info["accumulate_ordering"], win.info["no_locks"]) == ("none", "false")
    win.info = hints = MPI.Info.Create({"no_locks": "1"})
    hints.Free()
    assert not hints and win.info["no_locks"] == "true"


def check_only_its_own_part_of_a_created_window_is_shared():
    win = MPI.Win.Create(bytearray(b"mine"), comm=world)
    assert bytes(win.Shared_query(rank)[0]) == b"mine"
    with fails(MPI.ERR_RMA_FLAVOR):
        win.Shared_query(right)
    win.Free()


def check_accesses_to_nobody_or_of_nothing_change_nothing():
    win, result, nobody = MPI.Win.Create(memory := ints([5]), 4), blank(1), MPI.PROC_NULL
    win.Lock(0)
    win.Lock(nobody)
    win.Get(result, nobody)
    win.Accumulate(ints([1]), nobody)
    win.Get_accumulate(ints([1]), result, nobody)
    win.Fetch_and_op(ints([1]), result, nobody)
    win.Compare_and_swap(ints([1]), ints([5]), result, nobody)
    win.Put(blank(0), 0, 99)
    for finish in (win.Flush, win.Flush_local, win.Unlock):
        finish(nobody)
        finish(0)
    assert (memory[0], result[0]) == (5, -1)


def check_bad_accesses():
    win, one = MPI.Win.Allocate(8, 4), ints([1])
    win.Lock_all()
    for error, call in (
        (MPI.ERR_OP, lambda: win.Accumulate(one, 0, op=MPI.NO_OP)),
        (MPI.ERR_OP, lambda: win.Accumulate(one, 0, op=MPI.Op.Create(print))),
        (MPI.ERR_DISP, lambda: win.Put(one, 0, -1)),
        (MPI.ERR_COUNT, lambda: win.Put(one, 0, (0, -1))),
        (MPI.ERR_TYPE, lambda: win.Put(one, 0, (0, 1, MPI.DATATYPE_NULL))),
        (ValueError, lambda: win.Put(one, 0, "start")),
        (ValueError, lambda: win.Fetch_and_op(one, array("d", [0]), 0)),
        (ValueError, lambda: win.Compare_and_swap(one, one, blank(2), 0)),
        (MPI.ERR_RMA_SYNC, lambda: win.Unlock(0)),
    ):
        with fails(error):
            call()
    win.Unlock_all()


def check_bad_exposures():
    win = MPI.Win.Allocate(8)
    with fails(MPI.ERR_GROUP):
        win.Post(world.group)
    win.Post(MPI.GROUP_EMPTY)
    with fails(MPI.ERR_RMA_SYNC):
        win.Post(MPI.GROUP_EMPTY)
    assert win.Test()


run_checks(globals())
