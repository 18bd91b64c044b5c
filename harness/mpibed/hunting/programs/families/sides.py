"""The send side or the receive side of a collective: its buffer, where each block lies, and its arguments."""

from collections.abc import Callable, Mapping, Sequence

from mpibed.hunting.programs.choices import Illegal
from mpibed.hunting.programs.code import Argument, Variable, ints
from mpibed.hunting.programs.datatypes import Datatype, absolute
from mpibed.hunting.programs.teams import Team
from mpibed.hunting.programs.trial import Block, Trial

_ALIGNMENT = 16


class Side:
    def __init__(
        self,
        trial: Trial,
        name: str,
        variant: str,
        units: Mapping[int, Sequence[int]],
        usual: int,
        type_of: Callable[[int, int], Datatype],
    ) -> None:
        """`units` has each block of each member for which this side counts, and `usual` is the size of most.

        `variant` is "v" or "w" for a side that takes arrays. `type_of` takes a member and a block's index.
        """
        self._trial, self._name, self._variant, self._type_of = trial, name, variant, type_of
        self._usual = usual
        self._gap = trial.one(f"{name}.gap", (0, 1, 5)) if variant else 0
        self._order = trial.one(f"{name}.direction", (1, -1)) if variant else 1
        self._items = {
            member: [type_of(member, index).items(each) for index, each in enumerate(blocks)]
            for member, blocks in units.items()
        }
        self._places = {member: self._arrange(member) for member in units}
        spans = [
            type_of(member, index).span(items, self._offset(member, index))
            for member, blocks in self._items.items()
            for index, items in enumerate(blocks)
        ]
        self.buffer = trial.buffer(name, spans)
        self._absolute: dict[Argument, Argument] = {}

    def _arrange(self, member: int) -> list[int]:
        """Return each block's displacement: in items or, for "w", in bytes."""
        blocks = list(enumerate(self._items[member]))
        places, end = [0] * len(blocks), 0
        for index, items in blocks[:: self._order]:
            if self._variant == "w":
                low, high = self._type_of(member, index).span(items)
                places[index] = -(-max(end - low, 0) // _ALIGNMENT) * _ALIGNMENT
                end = places[index] + high + self._gap * _ALIGNMENT
            else:
                places[index], end = end, end + items + self._gap
        if self._variant != "w" and end > self._type_of(member, 0).capacity:
            raise Illegal
        return places

    def _offset(self, member: int, index: int) -> int:
        place = self._places[member][index]
        return place if self._variant == "w" else place * self._type_of(member, 0).extent

    def block(self, member: int, index: int) -> Block:
        items = self._items[member][index]
        return self._type_of(member, index).block(self.buffer, items, self._offset(member, index))

    def arguments(self, team: Team, in_place: Sequence[int] = (), places: str = "int") -> list[Argument]:
        """`in_place` are the members that pass MPI_IN_PLACE. `places` is the C type of a displacement."""
        trial = self._trial
        pointer = trial.one(f"{self._name}.pointer", ("buffer",) * 5 + ("MPI_BOTTOM", "NULL if empty"))
        has_ignored = in_place or len(self._items) < len(team.ranks)
        ignored = trial.one("ignored arguments", ("valid", "zero", "null")) if has_ignored else "valid"
        rows = [
            self._ignored(member, ignored, member in in_place)
            if member in in_place or member not in self._items
            else self._significant(member, pointer, places)
            for member in team.members
        ]
        return [team.each(column.__getitem__) for column in zip(*rows, strict=True)]

    def _significant(self, member: int, pointer: str, places: str) -> tuple[Argument, ...]:
        items = self._items[member]
        if not items and not self._variant:  # a member with no neighbours must still give the others' size
            items = [self._type_of(member, 0).items(self._usual)]
        buffer: Argument = self.buffer
        types = [self._type_of(member, index).handle for index in range(max(len(items), 1))]
        if pointer == "MPI_BOTTOM":
            buffer, types = pointer, [self._at_bottom(each, self.buffer) for each in types]
        elif pointer == "NULL if empty" and not any(items):
            buffer = "NULL"
        if not self._variant:
            return buffer, items[0], types[0]
        arrays = (
            ints(f"{self._name}_counts", items),
            ints(f"{self._name}_places", self._places[member], places),
        )
        if self._variant == "v":
            return buffer, *arrays, types[0]
        return buffer, *arrays, ints(f"{self._name}_types", types[: len(items)], "MPI_Datatype")

    def _ignored(self, member: int, how: str, in_place: bool) -> tuple[Argument, ...]:
        buffer: Argument = "MPI_IN_PLACE" if in_place else self.buffer if how == "valid" else "NULL"
        handle = {"valid": self._type_of(member, 0).handle, "zero": "MPI_BYTE", "null": "MPI_DATATYPE_NULL"}[
            how
        ]
        if self._variant:
            return buffer, "NULL", "NULL", "NULL" if self._variant == "w" else handle
        return buffer, self._type_of(member, 0).items(self._usual) if how == "valid" else 0, handle

    def _at_bottom(self, handle: Argument, buffer: Variable) -> Argument:
        if handle not in self._absolute:
            self._absolute[handle] = absolute(self._trial, handle, buffer)
        return self._absolute[handle]
