"""Ordered sets of processes, and the MPI operations on them.

A process is named by its number in the universe, which in a job that nobody spawned is its rank in the world.
Groups are immutable, so communicators and windows share them freely.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.request import PROC_NULL

UNDEFINED = -32766

# Results of a comparison, from the closest to the most distant.
IDENT, CONGRUENT, SIMILAR, UNEQUAL = range(4)


class ProcessGroup:
    """`members[r]` is the world rank of the process that has rank `r` in this group."""

    def __init__(self, members: Iterable[int] = ()) -> None:
        # A range stays a range, so that the world's group costs nothing however large the job is.
        self.members: Sequence[int] = members if isinstance(members, range) else tuple(members)
        self.size = len(self.members)

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return {member: rank for rank, member in enumerate(self.members)}

    def __contains__(self, world_rank: int) -> bool:
        return self.rank_of(world_rank) != UNDEFINED

    def rank_of(self, world_rank: int) -> int:
        """Return the rank that a process has in this group, or UNDEFINED."""
        if isinstance(self.members, range):
            return self.members.index(world_rank) if world_rank in self.members else UNDEFINED
        return self._ranks.get(world_rank, UNDEFINED)

    def translate(self, ranks: Iterable[int], other: "ProcessGroup") -> list[int]:
        """Return the ranks that these members have in `other`. PROC_NULL stays PROC_NULL."""
        return [PROC_NULL if rank == PROC_NULL else other.rank_of(self._member(rank)) for rank in ranks]

    def compare(self, other: "ProcessGroup") -> int:
        """Return IDENT, SIMILAR (same members, another order) or UNEQUAL."""
        if tuple(self.members) == tuple(other.members):
            return IDENT
        return SIMILAR if set(self.members) == set(other.members) else UNEQUAL

    def union(self, other: "ProcessGroup") -> "ProcessGroup":
        return ProcessGroup([*self.members, *other.difference(self).members])

    def intersection(self, other: "ProcessGroup") -> "ProcessGroup":
        return ProcessGroup(member for member in self.members if member in other)

    def difference(self, other: "ProcessGroup") -> "ProcessGroup":
        return ProcessGroup(member for member in self.members if member not in other)

    def include(self, ranks: Sequence[int]) -> "ProcessGroup":
        """Return the group of these ranks, in the order given."""
        if len(set(ranks)) != len(ranks):
            raise MpiError(ErrorClass.RANK, "a rank is listed twice; a group holds each process once")
        return ProcessGroup(self._member(rank) for rank in ranks)

    def exclude(self, ranks: Sequence[int]) -> "ProcessGroup":
        return self.difference(self.include(ranks))

    def expand(self, ranges: Iterable[Sequence[int]]) -> list[int]:
        """Turn (first, last, stride) triplets into ranks, for `include` or `exclude`."""
        ranks: list[int] = []
        for first, last, stride in ranges:
            self._member(first)
            self._member(last)
            if stride == 0 or (last - first) * stride < 0:
                raise MpiError(ErrorClass.RANK, f"stride {stride} does not lead from rank {first} to {last}")
            ranks += range(first, last + (1 if stride > 0 else -1), stride)
        return ranks

    def _member(self, rank: int) -> int:
        if not 0 <= rank < self.size:
            raise MpiError(ErrorClass.RANK, f"there is no rank {rank} in a group of {self.size}")
        return self.members[rank]
