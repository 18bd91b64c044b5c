"""The modules of `mpi4py.util`."""

import numpy
from checking import fails, left, rank, right, run_checks, size, world
from mpi4py import MPI
from mpi4py.util import dtlib, pkl5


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


run_checks(globals())
