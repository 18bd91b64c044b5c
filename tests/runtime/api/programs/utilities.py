"""The modules of `mpi4py.util`."""

import numpy
from checking import fails, ints, left, rank, right, run_checks, size, world
from mpi4py import MPI
from mpi4py.util import dtlib, pkl5, pool, sync


def check_a_structured_array_crosses_and_its_dtype_comes_back():
    fields = [("f0", "i1"), ("f1", "f8", (3,)), ("f2", [("f0", "u2"), ("f1", "c8", (2, 2))]), ("f3", "?")]
    for align in (False, True):
        dtype = numpy.dtype(fields, align=align)
        datatype = dtlib.from_numpy_dtype(dtype).Commit()
        assert (datatype.extent, dtlib.to_numpy_dtype(datatype)) == (dtype.itemsize, dtype)
        sent, received = numpy.ones(5, dtype), numpy.zeros(5, dtype)
        world.Sendrecv([sent, datatype], right, recvbuf=[received, datatype], source=left)
        assert (sent == received).all()


def check_the_dtypes_of_other_datatypes():
    vector = dtlib.to_numpy_dtype(MPI.INT.Create_vector(2, 1, 3))
    assert ([vector.fields[name][1] for name in vector.names], vector.itemsize) == ([0, 12], 16)
    assert dtlib.to_numpy_dtype(MPI.DOUBLE_INT) == numpy.dtype("d,i", align=True)
    for dtype in (object, numpy.dtype("i4").newbyteorder()):
        with fails(ValueError):
            dtlib.from_numpy_dtype(dtype)
    with fails(ValueError):
        dtlib.to_numpy_dtype(MPI.DATATYPE_NULL)


def check_text_and_times():
    assert dtlib.to_numpy_dtype(dtlib.from_numpy_dtype("U3")) == numpy.dtype(("U1", (3,)))
    assert dtlib.from_numpy_dtype("datetime64[s]").size == dtlib.from_numpy_dtype("timedelta64[s]").size == 8


def check_only_a_struct_may_be_resized():
    for old in (MPI.INT, MPI.DOUBLE_INT, MPI.INT.Create_vector(2, 1, 3)):
        with fails(ValueError):
            dtlib.to_numpy_dtype(old.Create_resized(0, 32))


def check_items_of_a_struct_are_its_extent_apart():
    struct = MPI.Datatype.Create_struct([1, 1], [4, 8], [MPI.INT, MPI.DOUBLE])
    assert dtlib.to_numpy_dtype(struct).itemsize == struct.extent == 16


def check_a_pair_may_be_renamed():
    MPI.FLOAT_INT.name = "mine"
    assert dtlib.to_numpy_dtype(MPI.FLOAT_INT) == numpy.dtype("f,i")


def check_only_predefined_types_have_an_alignment():
    assert (MPI._typealign(MPI.SHORT), MPI._typealign(MPI.SHORT.Create_contiguous(2))) == (2, None)


def check_large_objects():
    comm = pkl5.Intracomm(world)
    request = comm.isend(numpy.full(100_000, rank), right)
    assert comm.mprobe(left).irecv().wait().sum() == 100_000 * left
    pkl5.Request.waitall([request])
    assert comm.allgather(comm.bcast(rank, root=1)) == [1] * size
    with fails(RuntimeError):
        comm.irecv()


def check_large_buffers_stay_out_of_the_pickle():
    comm, status = pkl5.Intracomm(world), MPI.Status()
    request = comm.isend([numpy.zeros(1 << 20, "B"), "small"], right)
    lengths = []
    for _ in range(3):
        world.Recv(bytearray(1 << 20), left, status=status)
        lengths.append(status.count)
    request.wait()
    assert (lengths[0], lengths[1] < 1000, lengths[2]) == (16, True, 1 << 20)


def check_a_mutex_keeps_other_ranks_out():
    mutex, counter = sync.Mutex(comm=world), sync.Counter(comm=world)
    for _ in range(5):
        with mutex:
            first = next(counter)
            assert [next(counter) for _ in range(3)] == [first + 1, first + 2, first + 3]
    while not mutex.acquire(blocking=False):
        pass
    mutex.free()
    assert counter.next(0) == 20 * size
    counter.free()


def check_a_condition_wakes_its_sleepers():
    condition, arrived = sync.Condition(comm=world), sync.Counter(comm=world)
    with condition:
        if next(arrived) == size - 1:
            assert condition.notify_all() == size - 1
        else:
            condition.wait()
        assert arrived.next(0) == size
    condition.free()
    arrived.free()


def check_a_pool_of_threads():
    with pool.ThreadPool(2) as threads:
        assert threads.map(abs, range(0, -30, -1)) == list(range(30))
        with fails(ZeroDivisionError):
            threads.starmap(divmod, [(1, 1), (1, 0)])


def check_agreeing_and_shrinking_with_no_failure():
    flag = ints([~(1 << rank)])
    world.Iagree(flag).Wait()
    assert flag[0] == world.Agree(~(1 << rank)) == -1 << size
    assert (world.Shrink().Compare(world), world.Get_failed().size) == (MPI.CONGRUENT, 0)


run_checks(globals())
