import pytest

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import IDENT, SIMILAR, UNDEFINED, UNEQUAL, ProcessGroup
from mpibed_runtime.core.request import PROC_NULL

WORLD = ProcessGroup(range(6))


def test_set_operations_keep_the_order_of_the_first_group():
    first, second = ProcessGroup([4, 1, 3]), ProcessGroup([3, 0, 4])
    assert first.union(second).members == (4, 1, 3, 0)
    assert first.intersection(second).members == (4, 3)
    assert first.difference(second).members == (1,)


def test_ranks_translate_between_groups():
    assert WORLD.translate([5, 2, 0, PROC_NULL], ProcessGroup([2, 5])) == [1, 0, UNDEFINED, PROC_NULL]
    assert ProcessGroup([2, 5]).translate([1], WORLD) == [5]


def test_comparison():
    others = [ProcessGroup([0, 1, 2, 3, 4, 5]), ProcessGroup([5, 4, 3, 2, 1, 0]), ProcessGroup([0])]
    assert [WORLD.compare(other) for other in others] == [IDENT, SIMILAR, UNEQUAL]


def test_ranges_run_in_either_direction():
    ranks = WORLD.expand([(5, 1, -2), (0, 0, 3)])
    assert WORLD.include(ranks).members == (5, 3, 1, 0)
    assert WORLD.exclude(ranks).members == (2, 4)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: WORLD.include([6]),
        lambda: WORLD.include([-1]),
        lambda: WORLD.exclude([1, 1]),
        lambda: WORLD.expand([(0, 3, 0)]),
        lambda: WORLD.expand([(0, 3, -1)]),
        lambda: WORLD.expand([(0, 2**40, 1)]),
    ],
)
def test_bad_ranks_are_refused(misuse):
    with pytest.raises(MpiError) as caught:
        misuse()
    assert caught.value.error_class == ErrorClass.RANK
