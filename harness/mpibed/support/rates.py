"""How often a race shows, how well that is known, and how many green runs it takes to rule it out."""

import math
import operator
from collections.abc import Callable, Iterator
from itertools import accumulate, count, islice
from typing import NamedTuple

_TAIL = 0.025  # on each side of a 95% interval


class Rate(NamedTuple):
    hits: int
    runs: int

    def __str__(self) -> str:
        low, high = self.interval
        share, ends = _percent(self.hits / self.runs), f"{_percent(low)} to {_percent(high)}"
        return f"{self.hits} of {self.runs} ({share}; 95% interval {ends})"

    def after(self, hit: bool) -> "Rate":
        return Rate(self.hits + hit, self.runs + 1)

    @property
    def steady(self) -> bool:
        return self.hits == self.runs

    @property
    def interval(self) -> tuple[float, float]:
        """The Clopper-Pearson interval. It holds the true rate at least 19 times in 20, even for few runs."""
        return _lowest_rate(self.hits, self.runs), 1 - _lowest_rate(self.runs - self.hits, self.runs)

    def chance_to_miss(self, runs: int) -> float:
        """Return the chance that this bug stays hidden in so many runs.

        It allows for the rate being only an estimate, by Laplace's rule of succession.
        """
        return next(islice(self._chances_to_miss(), runs, None))

    def runs_to_rule_out(self, risk: float, most: int) -> int:
        """Return how many green runs leave no more than `risk` of having missed the bug."""
        chances = enumerate(self._chances_to_miss())
        return next(runs for runs, chance in chances if chance <= risk or runs == most)

    def _chances_to_miss(self) -> Iterator[float]:
        misses = self.runs - self.hits
        once_more = ((misses + 1 + done) / (self.runs + 2 + done) for done in count())
        return accumulate(once_more, operator.mul, initial=1.0)


def sureness(risk: float) -> str:
    """Spell the chance of being right. It is rounded down, and never reaches 100%."""
    return f"{min(math.floor(1000 * (1 - risk)), 999) / 10:g}%"


def _percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    digits = 0
    while 0 < share < 1 and round(100 * share, digits) in (0, 100):
        digits += 1
    return f"{100 * share:.{digits}f}%"


def _lowest_rate(hits: int, runs: int) -> float:
    """Return the rate at which this many hits, or more, have the chance `_TAIL`."""
    if not hits:
        return 0
    numbers = range(hits, runs + 1)
    ways = [
        math.lgamma(runs + 1) - math.lgamma(number + 1) - math.lgamma(runs - number + 1) for number in numbers
    ]

    def chance(rate: float) -> float:
        hit, miss = math.log(rate), math.log1p(-rate)
        terms = zip(numbers, ways, strict=True)
        return sum(math.exp(log + number * hit + (runs - number) * miss) for number, log in terms)

    return _solve(chance, _TAIL)


def _solve(rising: Callable[[float], float], wanted: float) -> float:
    low, high = 0.0, 1.0
    for _ in range(32):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < wanted else (low, middle)
    return low
