"""From the checks of one attempt to its outcome, and from an outcome to a status."""

from typing import NamedTuple

from mpibed.case.model import Case
from mpibed.checks import all_hold, evaluate, with_implied
from mpibed.errors import Skip, TestbedError
from mpibed.evidence import Evidence
from mpibed.kills import unexplained_kill
from mpibed.results import CheckResult, Outcome, Prediction, Status


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str | None
    symptom: list[CheckResult]
    expect: list[CheckResult]


def require_sound(evidence: Evidence) -> None:
    """Raise `TestbedError` or `Skip` if the attempt says nothing about the bug, whatever the checks are."""
    if evidence.faults:
        raise TestbedError("; ".join(evidence.faults))
    if evidence.unmodelled:
        raise Skip(f"the runtime does not model {'; '.join(evidence.unmodelled)}")


def judge(case: Case, evidence: Evidence) -> Verdict:
    if evidence.faults:
        return Verdict("error", "; ".join(evidence.faults), [], [])
    if kill := unexplained_kill(case, evidence):
        return Verdict("error", kill, [], [])
    if evidence.unmodelled:
        return Verdict("skipped", f"the runtime does not model {'; '.join(evidence.unmodelled)}", [], [])
    try:
        symptom = evaluate(case.symptom, evidence) if case.symptom else []
        expect = evaluate(with_implied(case.expect), evidence)
    except TestbedError as error:
        return Verdict("error", str(error), [], [])
    return Verdict(*_outcome(symptom, expect), symptom, expect)


def _outcome(symptom: list[CheckResult], expect: list[CheckResult]) -> tuple[Outcome, str | None]:
    reproduced, fixed = bool(symptom) and all_hold(symptom), all_hold(expect)
    if reproduced is None or fixed is None:
        undecided = next(check for check in (expect if fixed is None else symptom) if check.holds is None)
        return "skipped", f"only {undecided.key} would decide, and {undecided.observed}"
    if reproduced and fixed:
        return "error", "both `symptom` and `expect` hold, so the case cannot tell them apart"
    if reproduced or fixed:
        return "reproduced" if reproduced else "fixed", None
    return "unexpected", "neither `symptom` nor `expect` holds" if symptom else "`expect` does not hold"


def status_of(outcome: Outcome, predicted: Prediction | None) -> Status:
    if outcome == "skipped":
        return "skip"
    if outcome == "error":
        return "error"
    return "pass" if outcome == predicted else "fail"
