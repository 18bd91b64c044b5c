"""The decisions from which a trial is made, each by name.

The first option is always the simplest. So the decisions that differ from it are all that describes a trial:
they make it again, they tell what it covers, and taking them away shrinks it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import TypeVar, cast

Option = str | int
Decisions = dict[str, Option]
T = TypeVar("T", bound=Option)


class Illegal(Exception):
    """The decisions so far lead to no correct program, or to one that is too large."""


class Choices:
    """Makes the given decisions, and the simplest where none is given or it is no option."""

    def __init__(self, given: Mapping[str, Option]) -> None:
        self._given = given
        self.made: Decisions = {}
        self.offered: dict[str, Sequence[Option]] = {}

    def one(self, name: str, options: Sequence[T]) -> T:
        """An option that is listed twice is drawn twice as often. A name keeps its first answer."""
        if name in self.made:
            return cast(T, self.made[name])
        chosen = self.made[name] = self._choose(name, options)
        self.offered[name] = options
        return chosen

    def flag(self, name: str, one_in: int = 2) -> bool:
        return bool(self.one(name, (0,) * (one_in - 1) + (1,)))

    @property
    def decisions(self) -> Decisions:
        return {name: value for name, value in self.made.items() if value != self.offered[name][0]}

    def _choose(self, name: str, options: Sequence[T]) -> T:
        return next((each for each in options if each == self._given.get(name)), options[0])


class Steering:
    """What one batch has drawn so far, and the options that it draws from in place of all."""

    def __init__(self, seed: str, kept_to: Mapping[str, Sequence[Option]]) -> None:
        self.random = Random(seed)
        self.kept_to = kept_to
        self.drawn: Counter[tuple[Option | None, str, Option]] = Counter()


class RandomChoices(Choices):
    """Draws two words, and takes the one that has less often gone with this trial's operation."""

    def __init__(self, steering: Steering) -> None:
        super().__init__({})
        self._steering = steering

    def _choose(self, name: str, options: Sequence[T]) -> T:
        steering = self._steering
        offered = options
        if name in steering.kept_to:
            options = cast(Sequence[T], steering.kept_to[name])
        draw, count = steering.random.random, len(options)
        chosen = options[int(draw() * count)]
        if isinstance(chosen, str):
            operation, other = self.made.get("operation"), options[int(draw() * count)]
            if steering.drawn[operation, name, other] < steering.drawn[operation, name, chosen]:
                chosen = other
            steering.drawn[operation, name, chosen] += 1
        if options is not offered and chosen not in offered:
            raise Illegal
        return chosen
