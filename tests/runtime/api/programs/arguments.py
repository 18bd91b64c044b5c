"""Arguments of unusual types, and bad ones. Open MPI 5.0.10 with mpi4py passes these checks too."""

import numpy as np
from checking import blank, fails, ints, run_checks
from mpi4py import MPI

SELF = MPI.COMM_SELF


def as_float_and_numpy_integer(check):
    return lambda: [check(number) for number in (float, np.int64)]


@as_float_and_numpy_integer
def check_numbers_in_communicator_calls(number):
    assert SELF.Split_type(number(MPI.COMM_TYPE_SHARED)).size == 1
    assert SELF.Create_cart([1], True).Shift(number(0), number(1)) == (0, 0)
    graph = SELF.Create_graph([1], [0])
    assert (graph.Get_neighbors(number(0)), graph.Get_neighbors_count(number(0))) == ([0], 1)
    assert SELF.group.Range_incl([(number(0), 0, 1)]).size == SELF.group.Range_excl([]).size == 1
    with fails(MPI.ERR_ARG):
        SELF.Create_intercomm(number(0), SELF, number(5))


@as_float_and_numpy_integer
def check_numbers_in_datatype_calls(number):
    packed, into = bytearray(8), blank(1)
    ends = [
        MPI.INT.Pack_size(number(2), SELF),
        MPI.INT.Pack(ints([7]), packed, number(4), SELF),
        MPI.INT.Unpack(packed, number(4), into, SELF),
        MPI.INT.Pack_external_size("external32", number(2)),
        MPI.INT.Pack_external("external32", into, packed, number(4)),
        MPI.INT.Unpack_external("external32", packed, number(4), into),
        MPI.INT.Create_darray(number(1), number(0), [2], [MPI.DISTRIBUTE_BLOCK], [2], [1]).size,
    ]
    assert (repr(ends), into[0]) == (repr([8] * 7), 7)
    status = MPI.Status()
    status.source, status.tag = number(1), number(2)
    status.Set_elements(MPI.INT, number(3))
    assert (status.source, status.tag, status.count) == (1, 2, 12)


@as_float_and_numpy_integer
def check_numbers_in_window_calls(number):
    zero, old = number(0), blank(1)
    shared = MPI.Win.Allocate_shared(number(8), number(4), comm=SELF)
    assert shared.Shared_query(zero)[1] == 4
    for win in (shared, MPI.Win.Allocate(number(8), number(4)), MPI.Win.Create(bytearray(8), number(4))):
        assert win.attrs[1:] == (8, 4)
        win.Lock(zero)
        win.Put(ints([7]), zero, 1)
        win.Flush(zero)
        win.Fetch_and_op(ints([1]), old, zero, number(1))
        win.Flush_local(zero)
        win.Unlock(zero)
        assert (old[0], win.tomemory().cast("i")[1]) == (7, 8)
        win.Free()


def check_a_numpy_comparison_is_a_color():
    assert SELF.Split(np.float64(1) > 0, np.float32(1)).size == 1


def check_every_predefined_operation_commutes():
    assert MPI.REPLACE.is_commutative and MPI.NO_OP.is_commutative


def check_a_name_is_text():
    comm = SELF.Dup()
    comm.name = b"mine"
    assert comm.name == "mine"


def check_negative_numbers():
    for error, call in (
        (MPI.ERR_COUNT, lambda: MPI.Status().Set_elements(MPI.INT, -1)),
        (MPI.ERR_ARG, lambda: SELF.Create_dist_graph_adjacent([0], [0], [1], [-1])),
        (MPI.ERR_ARG, lambda: SELF.Create_dist_graph([0], [1], [0], [-1])),
    ):
        with fails(error):
            call()


def check_a_window_refuses_a_null_info():
    with fails(MPI.ERR_INFO):
        MPI.Win.Allocate(4).Set_info(MPI.INFO_NULL)


def check_each_synchronisation_takes_only_its_own_assertions():
    win = MPI.Win.Allocate(4)
    for call in (
        lambda: win.Fence(MPI.MODE_NOCHECK),
        lambda: win.Post(SELF.group, MPI.MODE_NOSUCCEED),
        lambda: win.Start(SELF.group, MPI.MODE_NOSTORE | MPI.MODE_NOCHECK),
        lambda: win.Lock(0, MPI.LOCK_SHARED, MPI.MODE_NOPUT),
        lambda: win.Lock_all(MPI.LOCK_SHARED),
    ):
        with fails(MPI.ERR_ASSERT):
            call()


def check_accumulating_an_empty_datatype():
    win = MPI.Win.Allocate(4)
    win.Lock(0)
    win.Accumulate(blank(0), 0, (0, 1, MPI.INT.Create_contiguous(0).Commit()))
    win.Unlock(0)


def check_a_handler_keeps_its_kind_when_another_handle_to_it_is_freed():
    handler, comm = MPI.Comm.Create_errhandler(print), SELF.Dup()
    comm.Set_errhandler(handler)
    comm.Get_errhandler().Free()
    with fails(MPI.ERR_ARG):
        MPI.Win.Allocate(4).Set_errhandler(handler)


run_checks(globals())
