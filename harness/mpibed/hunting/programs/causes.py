"""Tells whether a trial would only show a failure that is known, so that no time goes into it again."""

import threading
from collections.abc import Mapping
from typing import NamedTuple

from mpibed.hunting.programs.choices import Option
from mpibed.hunting.programs.configurations import Variables
from mpibed.hunting.programs.elements import PREDEFINED
from mpibed.hunting.programs.subject import Subject

Traits = frozenset[tuple[str, Option]]

_OF_SHAPE = ("constructor", "order", "side", "counts", "root", "sender", "receiver", "origin", "target")


def traits_of(decisions: Mapping[str, Option]) -> Traits:
    """Leave out which datatype or layer a decision is about, and what may differ between hits of one bug."""
    return frozenset((name.rpartition(".")[2], _class_of(value)) for name, value in decisions.items())


def _class_of(value: Option) -> Option:
    if isinstance(value, int):
        return 1
    return PREDEFINED[value].group if value in PREDEFINED else value


def words_of(decisions: Mapping[str, Option]) -> list[str]:
    """Return what tells one bug from another. Constructors count only if nothing else does."""
    flags = {(name, value) for name, value in decisions.items() if " " in name and value == 1}
    words = flags | {
        each for each in traits_of(decisions) if isinstance(each[1], str) and each[0] != "operation"
    }
    telling = {(name, value) for name, value in words if name not in _OF_SHAPE}
    return sorted(f"{name}={value}" for name, value in telling or words)


class _Pattern(NamedTuple):
    family: str | None
    variables: Variables
    traits: Traits


class Causes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._patterns: list[_Pattern] = []
        self._names: set[str] = set()

    def explains(self, subject: Subject) -> bool:
        traits = traits_of(subject.decisions) if self._patterns else frozenset()
        return any(
            each.family in (None, subject.family)
            and each.variables in ((), subject.configuration.variables)
            and each.traits <= traits
            for each in self._patterns
        )

    def learn(self, original: Subject, shrunk: Subject) -> None:
        """The decisions that are left in a shrunk trial are those that matter, in the original too."""
        matter = {name for name, _ in traits_of(shrunk.decisions)} | {"operation"}
        of_original = frozenset(each for each in traits_of(original.decisions) if each[0] in matter)
        variables = shrunk.configuration.variables
        patterns = [
            _Pattern(shrunk.family, variables, traits_of(shrunk.decisions)),
            _Pattern(original.family, variables, of_original),
        ]
        if shrunk.family != original.family:  # it is the datatype, whatever the call
            patterns.append(
                _Pattern(
                    None, variables, frozenset(each for each in patterns[0].traits if each[0] != "operation")
                )
            )
        with self._lock:
            self._patterns = [*self._patterns, *patterns]

    def widen(self, shrunk: Subject) -> None:
        """A known cause has shown in another shape, so the shape does not matter."""
        traits = frozenset(each for each in traits_of(shrunk.decisions) if each[0] not in _OF_SHAPE)
        if any(name != "operation" for name, _ in traits):
            with self._lock:
                self._patterns = [
                    *self._patterns,
                    _Pattern(shrunk.family, shrunk.configuration.variables, traits),
                ]

    def is_new(self, cause: str) -> bool:
        """Say whether this is the first time that a cause is named."""
        with self._lock:
            is_new = cause not in self._names
            self._names.add(cause)
            return is_new

    def knows(self, cause: str) -> bool:
        return cause in self._names
