"""A trial as a list of calls. The driver runs it, and `listing` prints it as C.

An argument is a number, a C expression from `functions.CONSTANTS`, or one of the classes here. Besides MPI's
functions there are the oracle's, whose names have no prefix; `images/hunt/oracle.c` describes them.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

EVERYONE = -1  # as a set of ranks


class Variable(NamedTuple):
    name: str
    ctype: str
    slot: int


class Out(NamedTuple):
    variable: Variable


class At(NamedTuple):
    """A variable plus a number: a place in a buffer or, if `as_address`, an MPI_Aint."""

    variable: Variable
    offset: int = 0
    as_address: bool = False


class Field(NamedTuple):
    status: Variable
    name: str


class Array(NamedTuple):
    name: str
    ctype: str
    items: tuple["Argument", ...]


class PerRank(NamedTuple):
    values: tuple["Argument | None", ...]  # by rank in the world; None for one that does not make the call


class Layout(NamedTuple):
    """Where the elements of one item of a datatype lie, by the standard."""

    extent: int
    elements: tuple[tuple[int, int], ...]  # each a displacement and a kind


Argument: TypeAlias = int | str | Variable | Out | At | Field | Array | PerRank | Layout


class Call(NamedTuple):
    function: str
    arguments: tuple[Argument, ...]
    ranks: int  # a bit for each


class Program:
    def __init__(self, ranks: int) -> None:
        self.ranks = ranks
        self.calls: list[Call] = []
        self.variables: list[Variable] = []
        self.operands = (0, 100)  # the lowest and the highest value of an element
        self._to_free: list[Call] = []

    def variable(self, name: str, ctype: str) -> Variable:
        self.variables.append(Variable(name, ctype, len(self.variables)))
        return self.variables[-1]

    def call(self, function: str, *arguments: Argument, on: int = EVERYONE) -> None:
        if on:
            self.calls.append(Call(function, arguments, on))

    def make(
        self, name: str, ctype: str, function: str, *arguments: Argument, on: int = EVERYONE
    ) -> Variable:
        """Call a function whose last argument is its result."""
        made = self.variable(name, ctype)
        self.call(function, *arguments, Out(made), on=on)
        return made

    def free_later(self, function: str, variable: Variable, on: int = EVERYONE) -> None:
        self._to_free.append(Call(function, (Out(variable),), on))

    def free(self, function: str | None = None) -> None:
        """Free the handles that this function takes, or all, the newest first."""
        self.calls += [each for each in reversed(self._to_free) if function in (None, each.function)]
        self._to_free = [each for each in self._to_free if function not in (None, each.function)]

    def per_rank(self, values: dict[int, Argument]) -> Argument:
        first = next(iter(values.values()))
        if all(each == first for each in values.values()):
            return first
        return PerRank(tuple(map(values.get, range(self.ranks))))


def ints(name: str, items: Iterable[Argument], ctype: str = "int") -> Array:
    return Array(name, ctype, tuple(items))
