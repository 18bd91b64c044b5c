import math

import pytest

from mpibed_runtime.core.errors import MpiError
from mpibed_runtime.core.neighbours import Cartesian, Graph, balanced_dims
from mpibed_runtime.core.request import PROC_NULL


def test_a_grid_is_row_major_and_wraps_only_where_periodic():
    grid = Cartesian([2, 3], [False, True], rank=3)
    assert grid.coords == [1, 0]
    assert [grid.rank_of(grid.coords_of(rank)) for rank in range(6)] == [0, 1, 2, 3, 4, 5]
    assert grid.sources == [0, PROC_NULL, 5, 4]
    assert grid.shift(1, -4) == (4, 5)
    assert grid.rank_of([0, -1]) == 2


def test_a_graph_gives_each_rank_its_part_of_the_edges():
    graph = Graph([2, 2, 3], [1, 2, 0], rank=2)
    assert [graph.neighbours_of(0), graph.neighbours_of(1), graph.sources] == [[1, 2], [], [0]]


@pytest.mark.parametrize(
    ("nodes", "dims", "filled"),
    [
        (6, [0, 0], [3, 2]),
        (7, [0, 0], [7, 1]),
        (6, [0, 3, 0], [2, 3, 1]),
        (64, [0] * 3, [4] * 3),
        (1, [], []),
    ],
)
def test_balanced_dims(nodes, dims, filled):
    assert balanced_dims(nodes, dims) == filled


def test_balanced_dims_always_fill_the_grid_in_falling_order():
    for nodes in range(1, 200):
        dims = balanced_dims(nodes, [0, 0, 0])
        assert (math.prod(dims), dims) == (nodes, sorted(dims, reverse=True))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: balanced_dims(7, [0, 3]),
        lambda: balanced_dims(6, [3]),
        lambda: balanced_dims(6, [-1, 0]),
        lambda: Cartesian([2], [False], 0).rank_of([2]),
        lambda: Cartesian([2], [False], 0).rank_of([0, 0]),
        lambda: Cartesian([2], [False], 0).coords_of(2),
        lambda: Cartesian([2], [False], 0).shift(1, 1),
        lambda: Graph([0], [], 0).neighbours_of(1),
    ],
)
def test_impossible_requests_are_refused(misuse):
    with pytest.raises(MpiError):
        misuse()
