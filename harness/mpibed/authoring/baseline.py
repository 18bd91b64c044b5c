"""What a case does on each target, and how often: what `shrink` has to keep."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from mpibed.authoring.races import BLIND_RUNS, MOST_GREEN_RUNS, measure
from mpibed.case.matrix import with_matrix
from mpibed.case.model import Case
from mpibed.results import Run
from mpibed.support.rates import Rate, sureness
from mpibed.support.text import plural
from mpibed.targets.base import Target

_RISK = 0.02  # of taking a step for one that loses the bug, or a bad target for a good one
_RISK_OF_A_RUN = 0.005  # that `mpibed run` on the result misses the race


class Baseline:
    """`case` is the smallest so far. `wanted` has the original's run on each target, bad ones first."""

    def __init__(self, case: Case, trial: Callable[[Case, Target], Run], repeat: int | None) -> None:
        self.case = case
        self.wanted: list[tuple[Target, Run]] = []
        self.rate = Rate(0, 0)
        self._trial = trial
        self._least = repeat or case.repeat
        self._blind = repeat or max(case.repeat, BLIND_RUNS)
        self._runs_per_step = 0  # when the last step was tried

    @property
    def green_runs(self) -> int:
        needed = 1 if self.rate.steady else self.rate.runs_to_rule_out(_RISK, MOST_GREEN_RUNS)
        return max(needed, self._least)

    @property
    def has_good_target(self) -> bool:
        return any(run.outcome == "fixed" for _, run in self.wanted)

    def learn(self, targets: Sequence[Target]) -> bool:
        """Run the original, and say whether it can be shrunk. Of a matrix, one red combination is left."""
        if not (found := self._first_red(targets)):
            return False
        bad, red = found
        self.case = with_matrix(self.case, red.matrix)
        self.wanted = [found]
        self.measure()
        for target in targets:
            if target is not bad:
                run = self._until_not_fixed(self.case, target, self.green_runs)
                run.require_judgement()
                self.wanted.append((target, run))
        # Most steps that fail lose the symptom, so trying the bad targets first saves runs.
        self.wanted.sort(key=lambda pair: pair[1].outcome != "reproduced")
        return all(run.outcome != "unexpected" for _, run in self.wanted)

    def _first_red(self, targets: Sequence[Target]) -> tuple[Target, Run] | None:
        """Give each target a few runs in turn, since it is not known which is the bad one."""
        done, latest = 0, dict[str, tuple[Target, Run]]()
        for part in sorted({1, self._blind // 4, self._blind // 2, self._blind} - {0}):
            for target in targets:
                run = self._until_not_fixed(self.case, target, part - done)
                run.require_judgement()
                if run.outcome == "reproduced":
                    return target, run
                if run.outcome == "unexpected" or target.name not in latest:
                    latest[target.name] = target, run
            done, self.wanted = part, list(latest.values())
        return None

    def add_if_good(self, target: Target) -> bool:
        run = self._until_not_fixed(self.case, target, self.green_runs)
        if run.outcome == "fixed":
            self.wanted.append((target, run))
        return run.outcome == "fixed"

    def measure(self) -> None:
        bad, _ = self.wanted[0]
        self.rate = measure(lambda: self._trial(self.case, bad).outcome == "reproduced")

    def holds_for(self, smaller: Case) -> bool:
        """Say whether a smaller case does on every target what the original did."""
        self._runs_per_step = self.green_runs
        return all(
            self._view(self._until_not_fixed(smaller, target, self.green_runs)) == self._view(run)
            for target, run in self.wanted
        )

    def _view(self, run: Run) -> object:
        # With no good target, any failure might pass for the symptom, such as that of a missing program.
        # A smaller case must then also end in the same way as the original.
        if self.has_good_target:
            return run.outcome
        return run.outcome, run.exit, run.signals, bool(run.ranks), bool(run.stdout)

    def _until_not_fixed(self, case: Case, target: Target, runs: int) -> Run:
        for _ in range(runs - 1):
            if (run := self._trial(case, target)).outcome != "fixed":
                return run
        return self._trial(case, target)

    def with_repeat(self, case: Case) -> Case:
        """Give a race the attempts that `mpibed run` needs to show it."""
        if self.rate.steady:
            return case
        return replace(
            case, repeat=max(case.repeat, self.rate.runs_to_rule_out(_RISK_OF_A_RUN, MOST_GREEN_RUNS))
        )

    def how_sure(self) -> str:
        if self.rate.steady:
            return f"The result is steady: it showed the bug in all {self.rate.runs} further runs."
        runs = self._runs_per_step or self.green_runs
        return (
            f"The result is a race, which showed in {self.rate}, so it has `repeat: "
            f"{self.with_repeat(self.case).repeat}`.\nA step counted as losing the bug after "
            f"{plural(runs, 'green run')}, which at this rate gives "
            f"{sureness(self.rate.chance_to_miss(runs))} confidence."
        )
