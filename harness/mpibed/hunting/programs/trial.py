"""A trial as it is being written: its choices, its program, and its buffers with what they must hold."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mpibed.hunting.programs.choices import Choices, Illegal
from mpibed.hunting.programs.code import Argument, Layout, Out, Program, Variable, ints
from mpibed.hunting.programs.elements import BY_NAME, REPLACE, Operation

_ALIGNMENT = 16
_LARGEST_BUFFER = 24 << 20
_PAIR = 256  # as in oracle.c
_OPERATIONS = {name: index for index, name in enumerate(BY_NAME)}


class Abilities(NamedTuple):
    """What a target has."""

    functions: frozenset[str]
    elements: tuple[str, ...]  # the predefined datatypes
    thresholds: tuple[int, ...]  # sizes in bytes at which it may change its protocol or algorithm


class Block(NamedTuple):
    """Some elements in a buffer."""

    buffer: Variable
    offset: int
    layout: Layout
    elements: int
    skip: int = 0  # elements of the layout that come before it


class Trial:
    def __init__(self, choices: Choices, abilities: Abilities, nodes: Sequence[int]) -> None:
        """`nodes` has the node of each rank."""
        self.choices = choices
        self.one, self.flag = choices.one, choices.flag
        self.abilities = abilities
        self.nodes = nodes
        self.ranks = len(nodes)
        self.program = Program(len(nodes))
        self.call = self.program.call

    def has(self, function: str) -> bool:
        return function in self.abilities.functions

    def buffer(self, name: str, spans: Iterable[tuple[int, int]]) -> Variable:
        """Allocate, on every rank, a buffer that holds all these ranges of bytes."""
        low, high = covering(spans)
        buffer = self.program.variable(name, "char *")
        self.call("allocate", Out(buffer), low, high)
        return buffer

    def fill(self, blocks: dict[int, tuple[Block, int, int]]) -> None:
        """On each rank, fill a block with the operands of an origin, from an index on."""
        self._on_blocks("fill", {rank: (each[0], each[1:]) for rank, each in blocks.items()})

    def expect(
        self,
        blocks: dict[int, tuple[Block, Sequence[int], int]],
        operation: Operation = REPLACE,
        *,
        in_pairs: bool = False,
    ) -> None:
        """On each rank, a block must hold the operands of some origins from an index on, folded in order."""
        code = _OPERATIONS[operation.name] + _PAIR * in_pairs
        self._on_blocks(
            "expect",
            {
                rank: (block, (code, len(origins), ints("origins", origins), first))
                for rank, (block, origins, first) in blocks.items()
            },
        )

    def ignore(self, blocks: dict[int, Block]) -> None:
        """The standard leaves open what these blocks hold."""
        self._on_blocks("ignore", {rank: (block, ()) for rank, block in blocks.items()})

    def use_layout(self, layout: Layout, operation: Operation) -> None:
        self.call("use_layout", layout, _OPERATIONS[operation.name])

    def _on_blocks(self, function: str, blocks: dict[int, tuple[Block, Sequence[Argument]]]) -> None:
        for rank, (block, rest) in blocks.items():
            if block.elements:
                place = (Out(block.buffer), block.offset, block.layout, block.skip, block.elements)
                self.call(function, *place, *rest, on=1 << rank)


def covering(spans: Iterable[tuple[int, int]]) -> tuple[int, int]:
    low = high = 0
    for start, end in spans:
        low, high = min(low, start), max(high, end)
    if high - low > _LARGEST_BUFFER:
        raise Illegal
    return low // _ALIGNMENT * _ALIGNMENT, high
