"""Writes a failure as a finding."""

import re
import shlex
from pathlib import Path

from mpibed.case.model import Case, Checks, TextCheck
from mpibed.hunting.base import Finding
from mpibed.hunting.placement.launcher import Launcher
from mpibed.hunting.placement.launches import CRASHED, Failure, script_of

_HANG_SECONDS = 12
_WHAT_HAPPENS = {
    "hang": "hangs",
    "crash": "crashes",
    "refusal": "fails though the job fits",
    "ranks": "starts the wrong ranks",
    "hosts": "puts ranks on the wrong hosts",
    "cpus": "binds ranks to the wrong CPUs",
}


def finding_of(launcher: Launcher, failure: Failure) -> Finding:
    request, promise = failure.request, failure.promise
    words = failure.cause.words
    name = re.sub(r"[^a-z0-9]+", "-", " ".join(words).lower().replace("map by ", ""))
    script, files = script_of(launcher, request, promise.template)
    if failure.kind == "hang" and failure.outcome.floods:
        script = f"{script.rstrip()} 2>errors.log  # endless output would count as progress\n"
    expect = Checks(stdout=promise.check)
    note = f"By the manual, {promise.words}."
    if failure.kind == "refusal":
        note = f"The manual has these options, and the hosts have room for the job. So {promise.words}."
    elif failure.kind in ("hang", "crash") and not launcher.must_start(request):
        note = f"{launcher.program} may start this job or refuse it, but it must not {failure.kind}."
        script += 'echo "status $?"\n'
        signs = [failure.outcome.crash_text, *(f"status {status}" for status in CRASHED)]
        expect = Checks(output=TextCheck(lacks=list(filter(None, signs))))
    case = Case(
        path=Path(f"{name}.yaml"),
        title=f"{_command(launcher, failure)} {_WHAT_HAPPENS[failure.kind]}",
        series=launcher.series,
        requires=launcher.requires,
        cluster=request.cluster,
        files=files,
        run=script,
        timeout=_HANG_SECONDS if failure.kind == "hang" else 30,
        symptom=_symptom(failure, expect),
        expect=expect,
    )
    return Finding(", ".join(words), name, case, note)


def _command(launcher: Launcher, failure: Failure) -> str:
    command = launcher.command(failure.request)
    counts = " : ".join(f"-n {count}" for count in failure.request.counts)
    parameters = ", ".join(command.parameters.splitlines())
    words = (shlex.join([launcher.program, *command.options]), counts, parameters and f"with {parameters}")
    return " ".join(filter(None, words))


def _symptom(failure: Failure, expect: Checks) -> Checks:
    outcome = failure.outcome
    printed = TextCheck(lines=failure.promise.lines(outcome.ranks))
    if failure.kind == "hang":
        return Checks(hang=True)
    if expect.output:
        return Checks(output=TextCheck(contains=outcome.crash_text or f"status {outcome.status}"))
    if failure.kind == "crash":
        text = TextCheck(contains=outcome.crash_text) if outcome.crash_text else None
        return Checks(exit=outcome.status, output=text)
    # The status tells refusals apart. Their messages do not, since mpirun 5.0 sometimes loses them.
    return Checks(exit=outcome.status) if outcome.status else Checks(exit=0, stdout=printed)
