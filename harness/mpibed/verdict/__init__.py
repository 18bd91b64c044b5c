"""From the evidence of one attempt to its outcome, and from an outcome to a status.

Checks that hold are not enough for a verdict. `reproduced` and `fixed` also need a script that was set up
properly, jobs that started, and a target that works.

`checks` compares a case's checks with the evidence. `setup_failures` and `jobs` look for a failure that would
make the verdict false. Such a failure is allowed if the script tests for it, which `shell_script` tells, or
if a check looks for its message, which `naming` tells.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mpibed.case.files import working_files
from mpibed.case.model import Case, Checks
from mpibed.results import CheckResult, Outcome, Prediction, Status
from mpibed.results.evidence import Evidence
from mpibed.support.errors import Skip, TestbedError
from mpibed.verdict.checks import all_hold, evaluate, with_implied
from mpibed.verdict.faults import require_injected, without_asked_kills
from mpibed.verdict.frames import sanitizer_finding
from mpibed.verdict.jobs import hidden_failure, never_started, no_job_hangs, unexplained_kill, unfinished_job
from mpibed.verdict.naming import Wording
from mpibed.verdict.setup_failures import NOT_COMPILED, setup_failures
from mpibed.verdict.shell_script import Script

_IF_MEANT = "If that is what the case is about, check for the text of the message"
_IMPORTS_MPI = re.compile(r"^from mpi4py import MPI\b", re.MULTILINE)
_SHELL = re.compile(r"#!.*\b(ba|da|k|z)?sh\b")
_LONGEST_SCRIPT = 1 << 16


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str | None
    symptom: list[CheckResult]
    expect: list[CheckResult]


def require_tools(script: str, evidence: Evidence) -> None:
    """Raise `Skip` if a script failed for lack of a tool or a feature on this target."""
    first = next(setup_failures(Script(script, {}), evidence), None)
    if first and first.lacking and evidence.exit != 0:
        raise Skip(first.reason)


def require_observable(case: Case, evidence: Evidence) -> None:
    """For a case with no checks yet: raise at a failure of the set-up, unless it is a compile error."""
    evidence.require_sound()
    failures = list(setup_failures(script_of(case), evidence))
    if failures and failures[0].lacking:
        raise Skip(failures[0].reason)
    if failures and not any(failure.reason.startswith(NOT_COMPILED) for failure in failures):
        raise TestbedError(f"the set-up failed: {failures[0].reason}")
    require_injected(evidence)


def judge(case: Case, evidence: Evidence, try_target: Callable[[], str | None] = lambda: None) -> Verdict:
    """Give the verdict on one attempt.

    `try_target` runs a trivial job on the same nodes, and says what went wrong with it, if anything.
    """
    symptom: list[CheckResult] = []
    expect: list[CheckResult] = []
    try:
        if not evidence.faults and (kill := unexplained_kill(case, evidence)):
            raise TestbedError(kill)
        if evidence.faults:  # a script that lacks its fault may well run into its timeout
            require_injected(evidence)
        evidence.require_sound()
        symptom = evaluate(case.symptom, evidence) if case.symptom else []
        expect = evaluate(with_implied(case.expect), evidence)
        outcome, reason = _outcome(symptom, expect)
        if outcome in ("fixed", "unexpected", "skipped") and (finding := sanitizer_finding(evidence)):
            outcome, reason = "unexpected", finding
        outcome, reason = _confirmed(case, evidence, outcome, reason, try_target)
        if outcome != "skipped":  # last, since a job that did not compile prints no text for --when
            require_injected(evidence)
    except Skip as skip:
        outcome, reason = "skipped", str(skip)
    except TestbedError as error:
        outcome, reason = "error", str(error)
    return Verdict(outcome, reason, symptom, expect)


def _outcome(symptom: list[CheckResult], expect: list[CheckResult]) -> tuple[Outcome, str | None]:
    """Return the outcome that the checks alone suggest, and its reason."""
    reproduced = all_hold(symptom) if symptom else False
    fixed = all_hold(expect)
    if reproduced is None or fixed is None:
        undecided = next(check for check in (expect if fixed is None else symptom) if check.holds is None)
        return "skipped", f"only {undecided.key} would decide, and {undecided.observed}"
    if reproduced and fixed:
        return "error", "both `symptom` and `expect` hold, so the case cannot tell them apart"
    if reproduced:
        return "reproduced", None
    if fixed:
        return "fixed", None
    return "unexpected", "neither `symptom` nor `expect` holds" if symptom else "`expect` does not hold"


def _confirmed(
    case: Case, evidence: Evidence, outcome: Outcome, reason: str | None, try_target: Callable[[], str | None]
) -> tuple[Outcome, str | None]:
    """Return the outcome if the rest of the evidence supports it, or else raise `Skip` or `TestbedError`."""
    if outcome in ("skipped", "error"):
        return outcome, reason
    holding = {"reproduced": case.symptom, "fixed": case.expect}.get(outcome)
    script = script_of(case)
    wording = Wording(holding, evidence, script.echoed)
    names_failure = _require_set_up(script, evidence, holding, wording)

    def rests_on_output() -> bool:
        """Checks that found a particular message cannot have held merely because everything failed."""
        return names_failure or wording.quotes_a_program

    if not evidence.launches and not rests_on_output() and (program := _unrun_program(case)):
        raise TestbedError(f"no MPI job ran, though the case has the program {program}. {_IF_MEANT}")
    if outcome == "fixed":
        if failure := hidden_failure(script, without_asked_kills(evidence), case.expect, wording):
            return "unexpected", f"`expect` holds, but {failure}"
        if unfinished := unfinished_job(evidence, case.expect):
            raise TestbedError(unfinished)
    job_failed = any(launch.status != 0 for launch in evidence.launches) or bool(evidence.signals)
    if holding and job_failed and not rests_on_output() and (problem := try_target()):
        raise TestbedError(f"even a trivial job fails on this target. {_IF_MEANT}. {problem}")
    return outcome, reason


def _require_set_up(script: Script, evidence: Evidence, holding: Checks | None, wording: Wording) -> bool:
    """Raise at a failure of the set-up. If the checks that hold name such a failure, return True instead."""
    failures = list(setup_failures(script, evidence))
    # Naming one failure is enough, as it brings others: a program that did not compile is then missing.
    if any(wording.names(failure.lines) for failure in failures):
        return True
    if failures and failures[0].lacking:
        raise Skip(failures[0].reason)
    if failures:
        raise TestbedError(f"the set-up failed: {failures[0].reason}. {_IF_MEANT}")
    if problem := never_started(script, evidence, holding, wording):
        raise TestbedError(f"{problem}. {_IF_MEANT}")
    if evidence.timed_out and no_job_hangs(script, evidence):
        raise TestbedError("the script passed its timeout after every MPI job had ended. Raise `timeout`")
    return False


def _unrun_program(case: Case) -> str | None:
    """Name a Python file of the case that starts MPI as soon as it runs, if the script runs Python."""
    starts_mpi = (name for name, text in case.files.items() if _IMPORTS_MPI.search(text))
    return next(starts_mpi, None) if "python" in case.run else None


def script_of(case: Case) -> Script:
    """Read the case's script, with those of its files that may be shell scripts or Makefiles."""
    texts = {}
    for path, source in working_files(case).items():
        is_named_so = path.suffix in ("", ".sh", ".bash")
        # A batch script may be called anything, but sbatch takes none without its first line.
        if not (is_named_so or path.name in case.run):
            continue
        if isinstance(source, Path):
            with source.open(errors="replace") as file:
                source = file.read(_LONGEST_SCRIPT)
        is_binary = "\0" in source
        is_python = "python" in source.partition("\n")[0]
        if (is_named_so or _SHELL.match(source)) and not (is_binary or is_python):
            texts[path.name] = source
    return Script(case.run, texts)


def status_of(outcome: Outcome, predicted: Prediction | None) -> Status:
    if outcome == "skipped":
        return "skip"
    if outcome == "error":
        return "error"
    return "pass" if outcome == predicted else "fail"
