"""Groups."""

from __future__ import annotations

from mpibed_runtime.api.group import Group
from mpibed_runtime.compiled.kinds import Array, InOut, Out, OutArray, Ranges
from mpibed_runtime.compiled.table import call


@call
def Group_size(group: Group, size: Out[int]) -> None:
    size.set(group.Get_size())


@call
def Group_rank(group: Group, rank: Out[int]) -> None:
    rank.set(group.Get_rank())


@call
def Group_translate_ranks(
    group1: Group, n: int, ranks1: Array[int], group2: Group, ranks2: OutArray[int]
) -> None:
    ranks2.write(group1.Translate_ranks(ranks1.read(n), group2))


@call
def Group_compare(group1: Group, group2: Group, result: Out[int]) -> None:
    result.set(group1.Compare(group2))


@call
def Group_union(group1: Group, group2: Group, newgroup: Out[Group]) -> None:
    newgroup.set(Group.Union(group1, group2))


@call
def Group_intersection(group1: Group, group2: Group, newgroup: Out[Group]) -> None:
    newgroup.set(Group.Intersection(group1, group2))


@call
def Group_difference(group1: Group, group2: Group, newgroup: Out[Group]) -> None:
    newgroup.set(Group.Difference(group1, group2))


@call
def Group_incl(group: Group, n: int, ranks: Array[int], newgroup: Out[Group]) -> None:
    newgroup.set(group.Incl(ranks.read(n)))


@call
def Group_excl(group: Group, n: int, ranks: Array[int], newgroup: Out[Group]) -> None:
    newgroup.set(group.Excl(ranks.read(n)))


def _triplets(ranges: Ranges, n: int) -> list[tuple[int, int, int]]:
    numbers = ranges.read(3 * n)
    return list(zip(numbers[0::3], numbers[1::3], numbers[2::3], strict=True))


@call
def Group_range_incl(group: Group, n: int, ranges: Ranges, newgroup: Out[Group]) -> None:
    newgroup.set(group.Range_incl(_triplets(ranges, n)))


@call
def Group_range_excl(group: Group, n: int, ranges: Ranges, newgroup: Out[Group]) -> None:
    newgroup.set(group.Range_excl(_triplets(ranges, n)))


@call
def Group_free(group: InOut[Group]) -> None:
    with group.held() as (held,):
        held.Free()
