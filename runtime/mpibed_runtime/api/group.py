"""`MPI.Group`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from mpibed_runtime.api.arguments import c_int, int_list
from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.state import state
from mpibed_runtime.core import group as core
from mpibed_runtime.core.errors import ErrorClass

if TYPE_CHECKING:
    from mpibed_runtime.api.session import Session


class GroupObject(Opaque):
    def __init__(self, group: core.ProcessGroup) -> None:
        self.core = group


class Group(Handle[GroupObject]):
    _error_class = ErrorClass.GROUP

    @classmethod
    def _of(cls, group: core.ProcessGroup) -> Self:
        return cls._wrap(GroupObject(group) if group.size else GROUP_EMPTY._target)

    @property
    def _core(self) -> core.ProcessGroup:
        return self._object.core

    def Get_size(self) -> int:
        return self._core.size

    def Get_rank(self) -> int:
        return self._core.rank_of(state.process.pmix.rank)

    def Translate_ranks(self, ranks: Sequence[int] | None = None, group: Group | None = None) -> list[int]:
        """Translate `ranks`, or all ranks, to those in `group`, or in the world."""
        other = core.ProcessGroup(state.process.pmix.world) if group is None else core_group(group)
        return self._core.translate(range(self._core.size) if ranks is None else int_list(ranks), other)

    def Compare(self, group: Group) -> int:
        return self._core.compare(core_group(group))

    def Dup(self) -> Self:
        return self._of(self._core)

    @classmethod
    def Union(cls, group1: Group, group2: Group) -> Self:
        return cls._of(core_group(group1).union(core_group(group2)))

    @classmethod
    def Intersection(cls, group1: Group, group2: Group) -> Self:
        return cls._of(core_group(group1).intersection(core_group(group2)))

    @classmethod
    def Difference(cls, group1: Group, group2: Group) -> Self:
        return cls._of(core_group(group1).difference(core_group(group2)))

    @classmethod
    def Create_from_session_pset(cls, session: Session, pset_name: str) -> Self:
        return cls._wrap(session.Create_group(pset_name)._target)

    def Incl(self, ranks: Sequence[int]) -> Self:
        return self._of(self._core.include(int_list(ranks)))

    def Excl(self, ranks: Sequence[int]) -> Self:
        return self._of(self._core.exclude(int_list(ranks)))

    def Range_incl(self, ranks: Sequence[tuple[int, int, int]]) -> Self:
        return self._of(self._core.include(self._expand(ranks)))

    def Range_excl(self, ranks: Sequence[tuple[int, int, int]]) -> Self:
        return self._of(self._core.exclude(self._expand(ranks)))

    def _expand(self, ranges: Sequence[tuple[int, int, int]]) -> list[int]:
        return self._core.expand([*map(c_int, triplet)] for triplet in ranges)

    def Free(self) -> None:
        # An operation whose result is empty gives GROUP_EMPTY, which the program then frees.
        if self._object.constant is not self:
            self._target = None

    Intersect = Intersection
    size = property(Get_size)
    rank = property(Get_rank)


def core_group(group: Group) -> core.ProcessGroup:
    return Group._checked(group)._core


GROUP_NULL = Group._predefine("GROUP_NULL")
GROUP_EMPTY = Group._predefine("GROUP_EMPTY", GroupObject(core.ProcessGroup()))
