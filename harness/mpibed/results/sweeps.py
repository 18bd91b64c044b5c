"""What a prediction means for a sweep.

"This target has the bug" is true if any combination shows it: that most do not is what a sweep is run to
learn. "This target is fixed" is true only if all are. So one kind of run cannot be judged alone: one that
was fixed where the bug was predicted.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from mpibed.results import Run
from mpibed.support.combinations import with_values

_ELSEWHERE = "no combination has shown the bug, but some have no verdict"


def is_open(run: Run) -> bool:
    """Say whether the run's status depends on the rest of its sweep."""
    return bool(run.matrix) and (run.predicted, run.outcome) == ("reproduced", "fixed")


def settled(run: Run, sweep: Sequence[Run | None]) -> Run:
    """Give an open run its status. `sweep` has the run of each combination, or None if it has not ended."""
    if not is_open(run):
        return run
    if red := next((each for each in sweep if each and each.outcome == "reproduced"), None):
        reason = with_values("the sweep shows the bug", red.matrix)
        # Alone, this combination would fail the prediction.
        return replace(run, status="pass", reason=reason, rerun=f"{run.rerun} --predict fixed")
    if not all(each and each.outcome in ("fixed", "unexpected") for each in sweep):
        return replace(run, status="skip", reason=_ELSEWHERE)
    return replace(run, reason="no combination shows the bug") if len(sweep) > 1 else run


def verdict_of(run: Run) -> Run:
    """Return no more of a run than `settled` needs of the others."""
    kept = ("case", "target", "predicted", "outcome", "status", "matrix")
    return Run(**{name: getattr(run, name) for name in kept})
