"""Counts the attempts of one run, and chooses the one that the run shows."""

import dataclasses
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mpibed.results import Observation, Outcome
from mpibed.running.options import Options
from mpibed.running.planning import Planned
from mpibed.support.errors import TestbedError
from mpibed.support.output_files import DRAFT_PREFIX
from mpibed.support.rates import Rate
from mpibed.verdict import Verdict
from mpibed_runtime.public import SEED_VARIABLE

# A run shows the first of its weightiest attempts.
_WEIGHT: dict[Outcome, int] = {"fixed": 0, "unexpected": 1, "reproduced": 2, "skipped": 3, "error": 3}
_KEPT_MARK = ".mpibed-kept"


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
                self.kept = _replaced(self._options.keep / self._planned.folder, self._draft)

    def ended(self, outcome: Outcome, reason: str) -> None:
        """End the run for a reason that no attempt's verdict gave."""
        self.verdict, self.seed = Verdict(outcome, reason, [], []), self._seed


def in_the_way(folder: Path) -> str | None:
    """Say why `--keep` may not replace a run's folder."""
    if folder.is_symlink() or (folder.exists() and not (folder / _KEPT_MARK).is_file()):
        return f"--keep would replace {folder}, which no earlier run saved. Move it, or name another folder"
    return None


def _replaced(folder: Path, draft: Path) -> Path:
    if reason := in_the_way(folder):
        raise TestbedError(reason)
    (draft / _KEPT_MARK).touch()
    if folder.exists():
        folder.rename(draft.with_name("earlier"))  # and so goes with the draft's own folder
    return draft.rename(folder)
