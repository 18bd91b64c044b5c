"""What each batch tries. Default settings come first, and then they take turns with each forced one."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from mpibed.hunting.programs.choices import Option
from mpibed.hunting.programs.configurations import Configuration, Setting

# How many small trials make a batch of a few seconds.
_TRIALS = {"one-sided": 300, "io": 120, "neighbours": 1000}
_USUAL_TRIALS = 4000
_LARGE_SHARE, _FORCED_SHARE, _RUNTIME_SHARE = 0.06, 0.25, 0.2
_FEWEST_TRIALS = 20
_SHAPES = [
    (4, 1),
    (4, 2),
    (3, 1),
    (2, 1),
    (5, 2),
    (6, 2),
    (2, 2),
    (3, 3),
    (6, 3),
    (1, 1),
    (7, 1),
    (8, 2),
    (4, 4),
]


class Batch(NamedTuple):
    family: str
    configuration: Configuration
    kept_to: Mapping[str, Sequence[Option]]
    trials: int


class Schedule:
    def __init__(
        self,
        families: Sequence[str],
        settings: tuple[list[Setting], list[Setting]],
        thresholds: Sequence[int],
        *,
        can_sanitize: bool,
        is_runtime: bool,
    ) -> None:
        self._families = families
        self._components, self._algorithms = (
            [
                each._replace(families=(family,))
                for each in kind
                for family in each.families
                if family in families
            ]
            for kind in settings
        )
        self._thresholds = thresholds
        self._can_sanitize = can_sanitize
        self._share = _RUNTIME_SHARE if is_runtime else 1

    def batch(self, seed: str, turn: int) -> Batch:
        random, opening = Random(f"{seed} {turn}"), 2 * len(self._families)
        lap, step = divmod(turn - opening, 4)
        forced = [[], self._components, self._algorithms, self._algorithms][step] if turn >= opening else []
        if forced:
            shuffled = Random(seed).sample(forced, len(forced))
            setting = shuffled[(lap if step == 1 else 2 * lap + step) % len(forced)]
        else:
            number = turn if turn < opening else lap + step
            setting = Setting((), (self._families[number % len(self._families)],))
        family = setting.families[0]
        ranks, nodes = _SHAPES[turn // len(self._families)] if turn < opening else random.choice(_SHAPES)
        if setting.ranks:
            ranks, nodes = setting.ranks, random.randint(1, setting.ranks)
        if family == "datatypes":
            ranks = nodes = 1
        if "inter" in setting.kept_to.get("communicator", ()):
            ranks = max(ranks, 2)
        is_cyclic = ranks > nodes > 1 and turn >= opening and random.random() < 0.3
        sanitized = self._can_sanitize and (turn < opening or random.random() < 0.7)
        configuration = Configuration(ranks, nodes, is_cyclic, setting.variables, sanitized)
        trials = (
            _TRIALS.get(family, _USUAL_TRIALS)
            * self._share
            * (_FORCED_SHARE if "operation" in setting.kept_to else 1)
        )
        # Large trials are slow, and so are few among the small.
        small = (0,) * round(len(self._thresholds) * (1 / _LARGE_SHARE - 1))
        kept_to = {
            **setting.kept_to,
            "threshold": (0,) if turn < len(self._families) else (*small, *self._thresholds),
        }
        return Batch(family, configuration, kept_to, max(_FEWEST_TRIALS, round(trials * min(1, 4 / ranks))))
