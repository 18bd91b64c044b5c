"""A program's arguments as C expressions, with the arrays and the names that they need."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from mpibed.hunting.programs.code import Argument, Array, At, Call, Field, Out, PerRank, Variable


def variables_of(argument: Argument | None) -> Iterator[Variable]:
    if isinstance(argument, Variable):
        yield argument
    elif isinstance(argument, Out | At | Field):
        yield argument[0]
    elif isinstance(argument, Array | PerRank):
        for each in argument.items if isinstance(argument, Array) else argument.values:
            yield from variables_of(each)


class Expressions:
    def __init__(self, calls: Iterable[Call], ranks: int) -> None:
        self._ranks = ranks
        used = dict.fromkeys(
            each for call in calls for argument in call.arguments for each in variables_of(argument)
        )
        self._sharing, self._given = Counter(each.name for each in used), Counter[str]()
        self.names = {variable: self._name(variable.name) for variable in used}
        self._arrays: dict[str, str] = {}
        self._declarations: list[str] = []

    def _name(self, word: str) -> str:
        self._given[word] += 1
        is_alone = self._sharing[word] <= 1 and self._given[word] == 1
        return word if is_alone else f"{word}{self._given[word]}"

    def take_declarations(self) -> list[str]:
        """Return the arrays that the expressions since the last time need."""
        taken, self._declarations = self._declarations, []
        return taken

    def condition(self, ranks: int, among: int = -1) -> str:
        """Return a test that tells these ranks from the others `among`; nothing if there are no others."""
        chosen = [rank for rank in range(self._ranks) if ranks >> rank & 1]
        others = [rank for rank in range(self._ranks) if (among & ~ranks) >> rank & 1]
        if len(others) < len(chosen):
            return " && ".join(f"rank != {rank}" for rank in others)
        return " || ".join(f"rank == {rank}" for rank in chosen)

    def of(self, argument: Argument, ranks: int = -1) -> str:
        """`ranks` are those that make the call."""
        if isinstance(argument, Variable):
            return self.names[argument]
        if isinstance(argument, Out):
            return f"&{self.names[argument.variable]}"
        if isinstance(argument, At):
            place = self.place(argument.variable, argument.offset)
            return f"address_of({place})" if argument.as_address else place
        if isinstance(argument, Field):
            return f"{self.names[argument.status]}.{argument.name}"
        if isinstance(argument, Array):
            return self._array(argument, "[]", self._items(argument))
        if isinstance(argument, PerRank):
            return self._per_rank(argument, ranks)
        return str(argument)

    def place(self, buffer: Variable, offset: int) -> str:
        return self.names[buffer] + (f" {'-' if offset < 0 else '+'} {abs(offset)}" if offset else "")

    def _items(self, array: Array | None) -> str:
        return "{" + (", ".join(map(self.of, array.items)) if array and array.items else "0") + "}"

    def _array(self, like: Array, dimensions: str, items: str) -> str:
        key = f"{like.ctype} {like.name} {items}"
        if key not in self._arrays:
            self._arrays[key] = self._name(like.name)
            self._declarations.append(f"{like.ctype} {self._arrays[key]}{dimensions} = {items};")
        return self._arrays[key]

    def _per_rank(self, argument: PerRank, ranks: int) -> str:
        values = {
            rank: each for rank, each in enumerate(argument.values) if each is not None and ranks >> rank & 1
        }
        if all(rank == each for rank, each in values.items()):
            return "rank"
        arrays = {rank: each for rank, each in values.items() if isinstance(each, Array)}
        if len(arrays) == len(values) > 1:
            width = max(1, *(len(each.items) for each in arrays.values()))
            rows = ", ".join(self._items(arrays.get(rank)) for rank in range(max(arrays) + 1))
            return self._array(arrays[max(arrays)], f"[][{width}]", f"{{{rows}}}") + "[rank]"
        having: defaultdict[str, int] = defaultdict(int)
        for rank, each in values.items():
            having[self.of(each)] |= 1 << rank
        *rare, usual = sorted(having, key=lambda text: having[text].bit_count())
        among = sum(having.values())
        return "".join(f"{self.condition(having[text], among)} ? {text} : " for text in rare) + usual
