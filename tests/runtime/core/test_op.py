"""Predefined reductions, which must agree whether a Python loop or NumPy does the work."""

import struct

import numpy as np
import pytest

from mpibed_runtime.core.datatype import PREDEFINED, constructors
from mpibed_runtime.core.errors import MpiError
from mpibed_runtime.core.op import BAND, MAX, MAXLOC, MIN, MINLOC, NO_OP, OPS, REPLACE, SUM


def reduced(op, datatype, source, target):
    result = bytearray(target)
    op.on(datatype).apply(memoryview(source), memoryview(result))
    return bytes(result)


@pytest.mark.parametrize("name", ["INT8_T", "UNSIGNED_SHORT", "INT", "UINT64_T", "FLOAT", "DOUBLE", "C_BOOL"])
def test_one_item_at_a_time_gives_what_many_at_once_do(name):
    datatype, rng = PREDEFINED[name], np.random.default_rng(1)
    source, target = (rng.integers(-(2**62), 2**62, 40).astype(datatype.code) for _ in range(2))
    source[::3] = target[::5] = 0
    for op in OPS.values():
        if datatype.family in op.families:
            singly = [
                reduced(op, datatype, x.tobytes(), y.tobytes()) for x, y in zip(source, target, strict=True)
            ]
            with np.errstate(all="ignore"):
                expected = getattr(np, op.ufunc)(source, target).astype(datatype.code).tobytes()
            assert b"".join(singly) == reduced(op, datatype, source.tobytes(), target.tobytes()) == expected


@pytest.mark.parametrize("op", [MAX, MIN])
@pytest.mark.parametrize("repeats", [1, 100])
def test_a_nan_wins_on_either_side_at_any_length(op, repeats):
    source, target = np.array([np.nan, 1] * repeats), np.array([1, np.nan] * repeats)
    assert np.isnan(
        np.frombuffer(reduced(op, PREDEFINED["DOUBLE"], source.tobytes(), target.tobytes()))
    ).all()


@pytest.mark.parametrize("name", ["FLOAT16_T", "LONG_DOUBLE", "C_DOUBLE_COMPLEX"])
def test_types_that_only_numpy_reads(name):
    datatype = PREDEFINED[name]
    source, target = (np.array([value], datatype.code).tobytes() for value in (1.5, 2))
    assert np.frombuffer(reduced(SUM, datatype, source, target), datatype.code)[0] == 3.5


def test_locations_prefer_the_lower_index():
    source, target = struct.pack("=didi", 1, 7, 2, 3), struct.pack("=didi", 4, 5, 2, 6)
    assert struct.unpack("=didi", reduced(MINLOC, PREDEFINED["DOUBLE_INT"], source, target)) == (1, 7, 2, 3)
    assert struct.unpack("=didi", reduced(MAXLOC, PREDEFINED["DOUBLE_INT"], source, target)) == (4, 5, 2, 3)
    assert MINLOC.function((2, 6), (2, 3)) == MAXLOC.function((2, 3), (1, 0)) == (2, 3)


def test_accumulating_works_on_the_element_of_a_derived_type():
    pairs = constructors.hvector(PREDEFINED["BYTE"], 2, 1, 5)
    assert [reduced(op, pairs, b"\1\2", b"\3\4") for op in (SUM, REPLACE, NO_OP)] == [
        b"\4\6",
        b"\1\2",
        b"\3\4",
    ]


def test_undefined_combinations_are_refused():
    with pytest.raises(MpiError, match="MPI_BAND is not defined on MPI_DOUBLE"):
        BAND.on(PREDEFINED["DOUBLE"])
    with pytest.raises(MpiError, match="one predefined type"):
        SUM.on(constructors.struct([1, 1], [0, 8], [PREDEFINED["INT"], PREDEFINED["DOUBLE"]]))
