"""How many runs `bisect` and `shrink` make before they believe a green one.

One red run proves the bug. A green one proves nothing until it is known how often the bug shows, so that is
measured first, on runs after the first red one. A bug that shows in all of them is steady, and cheap.
"""

import dataclasses
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from mpibed.backends import Backends
from mpibed.case.model import Case
from mpibed.results import Run
from mpibed.running.cases import run_case
from mpibed.running.options import Options
from mpibed.support.rates import Rate, sureness
from mpibed.targets.base import Target

# Until a run is red there is no rate. These many green runs miss a race of one in five 1.2% of the time.
BLIND_RUNS = 20
MOST_GREEN_RUNS = 500

_STEADY_RUNS = 7  # a race of one in two passes for steady 0.8% of the time
_MEASURING_HITS = 8
_MOST_MEASURING_RUNS = 200


class Trials:
    """Runs cases one attempt at a time, whatever their `repeat`. If there is a seed, each gets a new one."""

    def __init__(
        self, backends: Backends, env: Mapping[str, str], options: Options, on_run: Callable[[Run], None]
    ) -> None:
        self._backends = backends
        self._env = env
        self._options = options
        self._on_run = on_run

    def __call__(self, case: Case, target: Target) -> Run:
        options = self._options
        if options.seed is not None:
            self._options = dataclasses.replace(options, seed=options.seed + 1)
        run = run_case(replace(case, repeat=1), target, self._backends, env=self._env, options=options)
        self._on_run(run)
        return run


def runs_to_measure(rate: Rate) -> int:
    """Guess how many more runs it takes to know the rate well enough. It is 0 once it is known."""
    if rate.steady:
        return max(0, _STEADY_RUNS - rate.runs)
    more = (_MEASURING_HITS - rate.hits) * (rate.runs + 1) // (rate.hits + 1)
    return max(0, min(more, _MOST_MEASURING_RUNS - rate.runs))


def measure(is_red: Callable[[], bool]) -> Rate:
    rate = Rate(0, 0)
    while runs_to_measure(rate):
        rate = rate.after(is_red())
    return rate


def blind_sureness(runs: int) -> str:
    """Say what so many green runs prove, where no run was ever red."""
    return (
        f"That rules out a race that shows one time in five with "
        f"{sureness(0.8**runs)} confidence. For a rarer one, raise --repeat"
    )
