"""What a hunt knows of a launcher: the options that its manual has, and what it promises of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from random import Random
from typing import ClassVar, NamedTuple

from mpibed.case.model import Requires, SeriesName
from mpibed.hunting.placement.promises import Promise
from mpibed.hunting.placement.request import Mapper, Request


class Command(NamedTuple):
    options: list[str]  # all that stands before the first program's -n
    files: Mapping[str, str] = {}
    parameters: str = ""  # for the user's mca-params.conf


class Launcher(ABC):
    program: ClassVar[str]
    rank_variable: ClassVar[str]
    size_variable: ClassVar[str]
    requires: ClassVar[Requires]  # the releases that have these options
    series: ClassVar[SeriesName] = "5.0"
    mappers: ClassVar[Sequence[Mapper]]
    twists: ClassVar[Sequence[str]]  # keys of `drawing.TWISTS`

    @abstractmethod
    def draw_ranking(self, rng: Random) -> str | None: ...

    @abstractmethod
    def is_documented(self, request: Request) -> bool:
        """Say whether the manual has these options, and lets them be used together."""

    @abstractmethod
    def command(self, request: Request) -> Command: ...

    @abstractmethod
    def must_start(self, request: Request) -> bool:
        """Say whether there is plainly room for the job. In any doubt, a refusal is the launcher's right."""

    @abstractmethod
    def promises(self, request: Request, started: int) -> Iterator[Promise]:
        """Yield what must hold of a job that ran. `started` is its size where the manual leaves that open."""

    def takes(self, request: Request) -> bool:
        return request.is_sound and self.is_documented(request)


def dealt(hands: Mapping[int, int], size: int) -> list[int]:
    """Return the node of each rank, if the nodes take turns and each takes its hand of ranks at a turn."""
    return list(islice(cycle(node for node, hand in hands.items() for _ in range(hand)), size))
