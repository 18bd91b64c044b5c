"""Datatypes against a plain reference: a list of the offsets of every byte."""

import pickle
import random
import tracemalloc

import numpy as np
import pytest

from mpibed_runtime.core.datatype import PREDEFINED, constructors
from mpibed_runtime.core.datatype.constructors import (
    DISTRIBUTE_BLOCK,
    DISTRIBUTE_CYCLIC,
    DISTRIBUTE_DFLT_DARG,
    DISTRIBUTE_NONE,
    ORDER_C,
    ORDER_FORTRAN,
)
from mpibed_runtime.core.errors import MpiError

CHAR, INT, DOUBLE = (PREDEFINED[name] for name in ("CHAR", "INT", "DOUBLE"))


def random_type(rng, depth):
    """Return a datatype and the offsets of its bytes, in order."""
    if not depth:
        basic = rng.choice([CHAR, INT, DOUBLE])
        return basic, list(range(basic.size))
    old, offsets = random_type(rng, depth - 1)
    count, length, stride = rng.randrange(5), rng.randrange(1, 4), rng.randrange(-40, 60)
    block = [item * old.extent + offset for item in range(length) for offset in offsets]
    match rng.randrange(3):
        case 0:
            spread = [item * stride + offset for item in range(count) for offset in block]
            return constructors.hvector(old, count, length, stride), spread
        case 1:
            other, more = random_type(rng, depth - 1)
            shifted = [stride + offset for offset in more]
            return constructors.struct([length, 1], [0, stride], [old, other]), block + shifted
    return constructors.resized(old, stride, rng.randrange(-8, 64)), offsets


@pytest.mark.parametrize("count", [0, 1, 3, 90, 300])
def test_pack_and_unpack_follow_the_type_map(count):
    rng = random.Random(count)
    for _ in range(150 if count < 100 else 40):
        datatype, offsets = random_type(rng, rng.randrange(4))
        layout = pickle.loads(pickle.dumps(datatype.layout))
        places = [item * datatype.extent + offset for item in range(count) for offset in offsets]
        start, stop = layout.span(count)
        assert (start, stop) == ((min(places), max(places) + 1) if places else (0, 0))
        memory = memoryview(rng.randbytes(stop - start))
        packed = layout.pack(memory, count, -start)
        assert list(packed) == [memory[place - start] for place in places]
        assert not packed.readonly
        part = rng.randint(0, len(packed))
        into, expected = bytearray(len(memory)), bytearray(len(memory))
        layout.unpack(packed[:part], memoryview(into), -start)
        for place in places[:part]:
            expected[place - start] = memory[place - start]
        assert into == expected


@pytest.mark.parametrize("count", [1, 2000])
def test_a_scattered_copy_needs_no_memory_beyond_its_result(count):
    layout = constructors.hvector(DOUBLE, 20_000 // count, 1, 24).layout
    memory = memoryview(bytearray(layout.span(count)[1]))
    packed = layout.pack(memory, count)
    tracemalloc.start()
    try:
        layout.unpack(layout.pack(memory, count), memory)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 3 * len(packed)


def test_what_a_layout_has_cached_stays_out_of_its_pickle():
    layout = constructors.hvector(INT, 1000, 1, 12).layout
    before = pickle.dumps(layout)
    layout.pack(memoryview(bytes(layout.extent)), 1)
    assert pickle.dumps(layout) == before


def test_extent_is_padded_unless_a_part_was_resized():
    assert constructors.struct([1, 1], [0, 8], [DOUBLE, CHAR]).extent == 16
    assert constructors.struct([1, 1], [0, 8], [constructors.resized(DOUBLE, -1, 4), CHAR]).extent == 4
    assert (PREDEFINED["DOUBLE_INT"].size, PREDEFINED["DOUBLE_INT"].extent) == (12, 16)


def test_elements():
    record = constructors.contiguous(constructors.struct([2, 1], [0, 8], [INT, DOUBLE]), 2)
    assert [record.elements_in(nbytes) for nbytes in (0, 4, 12, 16, 36)] == [0, 1, None, 3, 7]
    assert [record.bytes_in(elements) for elements in (1, 3, 7)] == [4, 16, 36]
    assert record.element is None
    assert constructors.hvector(INT, 2, 2, 40).element is INT


def indexes(datatype):
    return list(datatype.layout.pack(np.arange(35, dtype="i").data.cast("B"), 1).cast("i"))


@pytest.mark.parametrize(("order", "letter"), [(ORDER_C, "C"), (ORDER_FORTRAN, "F")])
def test_array_types_select_as_slices_do(order, letter):
    whole = np.arange(35).reshape(5, 7, order=letter)
    part = constructors.subarray(INT, [5, 7], [2, 3], [1, 4], order)
    assert indexes(part) == list(whole[1:3, 4:7].ravel(letter))
    assert part.extent == 4 * 35
    share = constructors.darray(
        INT, 4, 2, [5, 7], [DISTRIBUTE_BLOCK, DISTRIBUTE_CYCLIC], [DISTRIBUTE_DFLT_DARG, 2], [2, 2], order
    )
    assert indexes(share) == list(whole[3:, [0, 1, 4, 5]].ravel(letter))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: constructors.contiguous(INT, -1), "count -1 is negative"),
        (lambda: constructors.subarray(INT, [4], [3], [2], ORDER_C), "3 items from 2 do not fit"),
        (
            lambda: constructors.darray(INT, 3, 0, [4], [DISTRIBUTE_NONE], [0], [2], ORDER_C),
            "not have 3 ranks",
        ),
        (lambda: constructors.darray(INT, 2, 0, [9], [DISTRIBUTE_BLOCK], [4], [2], ORDER_C), "do not cover"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(MpiError, match=message):
        build()
