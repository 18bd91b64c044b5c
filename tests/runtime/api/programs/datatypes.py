import ctypes
import pickle
import struct
import warnings

import numpy as np
from checking import blank, fails, ints, run_checks
from mpi4py import MPI

SELF = MPI.COMM_SELF


def copy(send, receive):
    SELF.Sendrecv(send, 0, 0, receive, 0)


def selected(datatype, count=1):
    """Give the indexes that a datatype picks from an array of integers."""
    into = blank(count * datatype.size // 4)
    copy([ints(range(64)), count, datatype.Commit()], into)
    return list(into)


def check_constructors_decode_and_pickle():
    block, default = MPI.DISTRIBUTE_BLOCK, MPI.DISTRIBUTE_DFLT_DARG
    for datatype, indexes, numbers, addresses in (
        (MPI.INT.Dup(), [0], [], []),
        (MPI.INT.Create_contiguous(2), [0, 1], [2], []),
        (MPI.INT.Create_vector(2, 2, 3), [0, 1, 3, 4], [2, 2, 3], []),
        (MPI.INT.Create_hvector(2, 1, 20), [0, 5], [2, 1], [20]),
        (MPI.INT.Create_indexed([2, 1], [4, 0]), [4, 5, 0], [2, 2, 1, 4, 0], []),
        (MPI.INT.Create_hindexed(1, [8, 4]), [2, 1], [2, 1, 1], [8, 4]),
        (MPI.INT.Create_indexed_block(2, [3]), [3, 4], [1, 2, 3], []),
        (MPI.INT.Create_hindexed_block(1, [12, 0]), [3, 0], [2, 1], [12, 0]),
        (MPI.Datatype.Create_struct([1, 1], [8, 16], [MPI.INT, MPI.TWOINT]), [2, 4, 5], [2, 1, 1], [8, 16]),
        (MPI.INT.Create_subarray([3, 4], [2, 1], [1, 2]), [6, 10], [2, 3, 4, 2, 1, 1, 2, MPI.ORDER_C], []),
        (
            MPI.INT.Create_darray(2, 1, [5], [block], [default], [2]),
            [3, 4],
            [2, 1, 1, 5, block, default, 2, 0],
            [],
        ),
        (MPI.INT.Create_resized(-4, 12), [0], [], [-4, 12]),
    ):
        assert selected(datatype) == selected(pickle.loads(pickle.dumps(datatype))) == indexes
        assert datatype.contents[:2] == (numbers, addresses) and not datatype.is_predefined
        assert datatype.envelope[:2] == (len(numbers), len(addresses))
        assert datatype.combiner == getattr(MPI, f"COMBINER_{datatype.decode()[1]}")
        datatype.Free()
        assert datatype == MPI.DATATYPE_NULL


def check_queries():
    spaced = MPI.DOUBLE.Create_hindexed([1], [8]).Create_resized(-8, 32)
    assert (spaced.Get_extent(), spaced.Get_true_extent()) == ((-8, 32), (8, 8))
    assert (spaced.lb, spaced.ub, spaced.true_lb, spaced.true_ub, spaced.true_extent) == (-8, 24, 8, 16, 8)
    assert (spaced.typechar, spaced.typestr, MPI.DATATYPE_NULL.typestr) == ("V", "V32", "")
    assert (MPI.DOUBLE.tocode(), MPI.DOUBLE.typestr, MPI.Datatype.fromcode("i2")) == ("d", "f8", MPI.INT16_T)
    assert MPI.Datatype.Match_size(MPI.TYPECLASS_REAL, 8) == MPI.REAL8 and MPI.INT.decode()[1] == "NAMED"
    assert MPI.SHORT.Create_contiguous(2**32 + 1).Get_true_extent() == (0, 2**33 + 2)
    assert MPI.Datatype.Get_value_index(MPI.DOUBLE, MPI.INT) == MPI.DOUBLE_INT
    kinds = (
        MPI.Datatype.Create_f90_integer(5),
        MPI.Datatype.Create_f90_real(7, 1),
        MPI.Datatype.Create_f90_complex(6, 1),
    )
    assert [kind.size for kind in kinds] == [4, 8, 8] and kinds[0].is_predefined
    for error, call in (
        (ValueError, spaced.tocode),
        (ValueError, lambda: MPI.Datatype.fromcode("x9")),
        (ValueError, lambda: MPI.INT.Create_indexed([1], [0, 1])),
        (MPI.ERR_ARG, lambda: MPI.Datatype.Create_f90_integer(99)),
        (MPI.ERR_ARG, lambda: MPI.Datatype.Match_size(MPI.TYPECLASS_REAL, 3)),
        (MPI.ERR_TYPE, MPI.INT.Free),
        (MPI.ERR_TYPE, MPI.INT.Get_contents),
        (MPI.ERR_TYPE, lambda: copy([blank(8), 1, spaced], blank(2))),
    ):
        with fails(error):
            call()


def check_packing():
    spaced, packed, into = MPI.INT.Create_resized(0, 8).Commit(), bytearray(9), blank(4)
    assert spaced.Pack(ints([1, 2, 3, 4]), packed, 1, SELF) == 1 + spaced.Pack_size(2, SELF) == 9
    assert spaced.Unpack(packed, 1, into, SELF) == 9 and list(into) == [1, -1, 3, -1]
    with fails(MPI.ERR_TRUNCATE):
        spaced.Pack(into, packed, 2, SELF)


def check_external32():
    record = MPI.Datatype.Create_struct([1, 1], [0, 8], [MPI.LONG, MPI.DOUBLE]).Commit()
    native, packed, into = struct.pack("ldld", -2, 0.5, 3, 4.0), bytearray(24), bytearray(32)
    assert record.Pack_external("external32", native, packed, 0) == 24
    assert packed == struct.pack(">idid", -2, 0.5, 3, 4.0)
    assert record.Unpack_external("external32", packed, 0, into) == 24 and into == native
    limits = np.finfo("g")
    values = np.array(
        [-1.5, 0, np.inf, np.nan, np.longdouble(1) / 3, limits.max, limits.smallest_subnormal], "g"
    )
    packed, into = bytearray(16 * len(values)), np.zeros_like(values)
    MPI.LONG_DOUBLE.Pack_external("external32", values, packed, 0)
    MPI.LONG_DOUBLE.Unpack_external("external32", packed, 0, into)
    assert packed[:16] == b"\xbf\xff\x80" + bytes(13)
    assert np.array_equal(values, into, equal_nan=True)
    with fails(MPI.ERR_UNSUPPORTED_DATAREP):
        record.Pack_external_size("native", 1)


def check_specifications():
    data = ints(range(4))
    for spec, expected in (
        ([data, "i"], [0, 1, 2, 3]),
        ((data, None), [0, 1, 2, 3]),
        ([data, 2], [0, 1, -1, -1]),
        ([data, (None, 3)], [3, -1, -1, -1]),
        ([data, [2, 1], MPI.INT], [1, 2, -1, -1]),
        ([data, 1, 2, "i4"], [2, -1, -1, -1]),
        ([MPI.buffer(data)[4:], MPI.INT], [1, 2, 3, -1]),
        (np.array([[1, 2], [3, 4]], "i", order="F"), [1, 3, 2, 4]),
        (np.array(5, "i"), [5, -1, -1, -1]),
        ((ctypes.c_int * 2)(6, 7), [6, 7, -1, -1]),
        (np.zeros((0, 3), "i"), [-1] * 4),
    ):
        copy(spec, into := blank(4))
        assert list(into) == expected, spec
    for error, spec in (
        (TypeError, [1, 2]),
        (TypeError, [data, 1, int]),
        (KeyError, [data, "nonsense"]),
        (KeyError, np.zeros(2, "i,d")),
        (ValueError, [data]),
        (ValueError, [data, -1]),
        (ValueError, [data, 1, 5, "i"]),
        (ValueError, [b"odd", "i"]),
        (ValueError, [None, 1, "i"]),
        (ValueError, [data, MPI.DATATYPE_NULL]),
        (MPI.ERR_TYPE, [data, 1, MPI.DATATYPE_NULL]),
        (MPI.ERR_BUFFER, [data, 5]),
        (BufferError, np.zeros((3, 3))[:, 0]),
        (BufferError, np.zeros(3, np.dtype("i").newbyteorder())),
    ):
        with fails(error):
            copy(spec, blank(8))
    copy(data, [into := blank(5), 100])
    assert list(into) == [0, 1, 2, 3, -1]
    into = blank(4)
    SELF.Alltoallv([data, 2, 1, "i"], [into, ([2], [2])])
    assert list(into) == [-1, -1, 0, 1]
    with fails(MPI.ERR_COUNT):
        SELF.Alltoallv([data, [-1]], into)


def check_a_datatype_may_reach_beyond_a_view():
    matrix, into = np.arange(12, dtype="i").reshape(3, 4), blank(3)
    column = MPI.INT.Create_vector(3, 1, 4).Commit()
    copy([matrix[0, 2:], 1, column], into)
    assert list(into) == [2, 6, 10]
    with fails(MPI.ERR_BUFFER):
        copy([matrix[1, 2:], 1, column], into)


class Tensor:
    """Offers DLPack alone."""

    def __init__(self, array, versioned=True):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = array.__dlpack__ if versioned else lambda: array.__dlpack__()


class DeviceArray:
    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, array.__array_interface__ | changes


def check_foreign_arrays():
    source = np.arange(6.0).reshape(2, 3)
    for wrap in (Tensor, lambda array: Tensor(array, versioned=False), DeviceArray):
        into = np.zeros((3, 2)).T
        SELF.Allreduce(wrap(source), wrap(into))
        assert (into.T.ravel() == source.ravel()).all()
        with fails(BufferError):
            copy(wrap(source[:, ::2]), into)
    frozen, unused = np.frombuffer(bytes(48)), Tensor(source)
    unused.__dlpack__ = lambda **_: None
    for bad in (
        Tensor(frozen),
        unused,
        DeviceArray(frozen),
        DeviceArray(source, mask=True),
        DeviceArray(source, shape=(-1,)),
        DeviceArray(source.view(source.dtype.newbyteorder())),
    ):
        with fails(BufferError):
            SELF.Irecv(bad)
    with warnings.catch_warnings(record=True) as caught, fails(BufferError):
        MPI.buffer(DeviceArray(np.zeros(2, "i,d"))).tobytes()
    assert caught[0].category is RuntimeWarning


def check_buffer():
    memory = MPI.Alloc_mem(8)
    memory[:] = 1
    memory[2:4], memory[-1] = b"ab", 9
    assert (
        memory.tobytes() == b"\1\1ab\1\1\1\x09" and memory[2] == ord("a") and memory.cast("i").shape == (2,)
    )
    np.ndarray(2, "i", memory)[1] = 0
    view = MPI.buffer.fromaddress(MPI.Aint_add(memory.address, 4), 4, readonly=True)
    assert bytes(view) == bytes(4) and view.readonly and not np.frombuffer(view, "i").flags.writeable
    assert MPI.Aint_diff(MPI.Get_address(memory[3:]), memory.address) == 3
    assert MPI.buffer.frombuffer(memory, readonly=True).readonly and len(MPI.buffer.frombuffer(blank(1))) == 4
    for error, call in (
        (TypeError, lambda: MPI.buffer(None)),
        (BufferError, lambda: MPI.buffer.frombuffer(b"fixed")),
        (ValueError, lambda: MPI.buffer.fromaddress(0, 1)),
        (IndexError, lambda: memory[::2]),
        (NotImplementedError, lambda: memory.__delitem__(0)),
        (MPI.ERR_ARG, lambda: MPI.Alloc_mem(-1)),
    ):
        with fails(error):
            call()
    MPI.Free_mem(memory)
    assert (memory.address, memory.nbytes) == (0, 0)
    assert pickle.loads(pickle.dumps(MPI.IN_PLACE)) is MPI.IN_PLACE and repr(MPI.BOTTOM) == "BOTTOM"


def subtract(x, y, datatype):
    if datatype is None:
        return x - y
    np.frombuffer(y, "i")[:] = np.frombuffer(x, "i") - np.frombuffer(y, "i")
    return None


def check_operations():
    op = pickle.loads(pickle.dumps(MPI.Op.Create(subtract)))
    op.Reduce_local(ints([5, 6]), result := ints([1, 9]))
    op.Reduce_local(blank(0), blank(0))
    assert list(result) == [4, -3] and op(5, 1) == 4 and MPI.MAX(2, 3) == 3
    assert not op.is_commutative and not op.is_predefined and MPI.SUM.is_commutative
    for error, call in (
        (ValueError, lambda: MPI.OP_NULL(1, 2)),
        (ValueError, lambda: pickle.dumps(MPI.Op.f2py(op.py2f()))),
        (ValueError, lambda: op.Reduce_local([b"ab", 1, MPI.INT], bytearray(2))),
        (MPI.ERR_OP, MPI.SUM.Free),
        (RuntimeError, lambda: [MPI.Op.Create(subtract) for _ in range(32)]),
    ):
        with fails(error):
            call()
    op.Free()
    assert MPI.Op.Create(subtract)


run_checks(globals())
