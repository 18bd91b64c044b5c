"""The decisions from which a trial is made, each by name.

The first option is always the simplest. So the decisions that differ from it are all that describes a trial:
they make it again, they tell what it covers, and taking them away shrinks it.
"""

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
    """Deals a batch's options as from decks of cards, so that each comes up before any comes again."""

    def __init__(self, seed: str, kept_to: Mapping[str, Sequence[Option]]) -> None:
        """`kept_to` has the options to deal, for a choice that is not to have all of its own."""
        self._random = Random(seed)
        self._kept_to = kept_to
        self._decks: dict[object, list[Option]] = {}

    def deal(self, context: Option | None, name: str, options: Sequence[Option]) -> Option:
        deck = self._decks.setdefault((context, name, len(options)), [])
        if not deck:
            deck += self._kept_to.get(name, options)
            self._random.shuffle(deck)
        dealt = deck.pop()
        if dealt in options:
            return dealt
        if name in self._kept_to:
            raise Illegal
        return self._random.choice(options)  # the deck was made of other options, of the same number


class RandomChoices(Choices):
    """Each call, and each operation of a reduction, has decks of its own."""

    def __init__(self, steering: Steering) -> None:
        super().__init__({})
        self._steering = steering

    def _choose(self, name: str, options: Sequence[T]) -> T:
        made = self.made
        return cast(T, self._steering.deal(made.get("op") or made.get("operation"), name, options))
