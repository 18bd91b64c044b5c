"""Counts the attempts of one run, and chooses the one that the run shows."""

import dataclasses
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path

from mpibed.results import Observation, Outcome
from mpibed.running.options import Options
from mpibed.running.planning import Planned
from mpibed.support.output_files import DRAFT_PREFIX
from mpibed.support.rates import Rate
from mpibed.verdict import Verdict
from mpibed_runtime.public import SEED_VARIABLE

# A run shows the first of its weightiest attempts.
_WEIGHT: dict[Outcome, int] = {"fixed": 0, "unexpected": 1, "reproduced": 2, "skipped": 3, "error": 3}


class Attempts:
    """`seen`, `verdict`, `seed` and `kept` are those of the attempt that is shown."""

    def __init__(self, planned: Planned, options: Options) -> None:
        self.made = 0
        self.counts: Counter[Outcome] = Counter()
        self.seen = Observation(case=planned.case.name, target=planned.target.name)
        self.verdict = Verdict("fixed", None, [], [])
        self.seed: int | None = None
        self.kept: Path | None = None
        self._planned = planned
        self._options = options
        self._most = options.repeat or planned.case.repeat
        self._draft: Path | None = None  # this and the seed are the latest attempt's
        self._seed: int | None = None

    @property
    def go_on(self) -> bool:
        """They do after `unexpected`, as one may yet reproduce the bug, and for a rate after red too."""
        last: Outcome = "reproduced" if self._options.repeat else "unexpected"
        return self.made < self._most and _WEIGHT[self.verdict.outcome] <= _WEIGHT[last]

    @property
    def interval(self) -> tuple[float, float] | None:
        """Attempts that stop at the first red one measure no rate, and nor do those that an error ends."""
        if self.made != self._options.repeat or self.verdict.outcome in ("skipped", "error"):
            return None
        low, high = Rate(self.counts["reproduced"], self.made).interval
        return round(low, 6), round(high, 6)

    @contextmanager
    def next(self, *, seeded: bool) -> Iterator[Options]:
        """Yield the options of one more attempt. Call `judged` before leaving."""
        self.made += 1
        options, variables = self._options, dict(self._planned.values)
        self._seed = options.seed + self.made - 1 if seeded and options.seed is not None else None
        if self._seed is not None:
            variables[SEED_VARIABLE] = str(self._seed)
        with ExitStack() as stack:
            if options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                aside = tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=options.keep)
                self._draft = Path(stack.enter_context(aside), "kept")
            number = f", attempt {self.made}" if self._most > 1 else ""
            name = self._planned.label + number
            echo = stack.enter_context(options.echo.attempt(name)) if options.echo else None
            yield dataclasses.replace(options, keep=self._draft, variables=variables, on_output=echo)

    def judged(self, seen: Observation, verdict: Verdict) -> None:
        self.counts[verdict.outcome] += 1
        if self._options.on_attempt:
            self._options.on_attempt(verdict.outcome)
        if self.made == 1 or _WEIGHT[verdict.outcome] > _WEIGHT[self.verdict.outcome]:
            self.seen, self.verdict, self.seed = seen, verdict, self._seed
            if self._options.keep and self._draft and self._draft.is_dir():
                if self.kept:  # an earlier attempt's, which now goes when the draft's own folder does
                    self.kept.rename(self._draft.with_name("earlier"))
                self.kept = self._draft.rename(_free(self._options.keep / self._planned.folder))

    def ended(self, outcome: Outcome, reason: str) -> None:
        """End the run for a reason that no attempt's verdict gave."""
        self.verdict, self.seed = Verdict(outcome, reason, [], []), self._seed


def _free(folder: Path) -> Path:
    """What an earlier command kept is never replaced: it may hold the only core file, or the user's notes."""
    numbered = (folder.with_name(f"{folder.name}.{number}") for number in count(2))
    return next(each for each in chain([folder], numbered) if not os.path.lexists(each))
