"""Runs one case on one target: the prediction, the repeats and the verdict around a `Testbed`."""

import dataclasses
import shlex
import shutil
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path

from msgspec.structs import asdict, replace

from mpibed import targets
from mpibed.backends import Backends
from mpibed.backends.base import Nodes
from mpibed.case.files import working_files
from mpibed.case.model import Case
from mpibed.cluster import resolve
from mpibed.results import Observation, Prediction, Run
from mpibed.running.expectations import needs_of, prediction, refusal, unknown_expectation, unmodelled_bug
from mpibed.running.options import PLAIN, Options
from mpibed.running.planning import Planned
from mpibed.running.testbed import Attempt, Testbed
from mpibed.support.errors import MpibedError, Skip
from mpibed.support.text import masked
from mpibed.targets.base import Target
from mpibed.verdict import Verdict, judge, require_observable, status_of
from mpibed_runtime.public import TRACE_VARIABLE

_PIDS_PER_ATTEMPT = 47
_TRIVIAL_SECONDS = 60
_TRIVIAL_JOB = 'export HOME="$TMPDIR"; cd; {job}'


def run_case(
    case: Case,
    target: str | Target = targets.DEFAULT,
    backend: str | Backends = "auto",
    *,
    predict: Prediction | None = None,
    env: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
    options: Options = PLAIN,
) -> Run:
    """Run a case, with its repeats. The arguments are as the options of `mpibed run`.

    A name that is no target or back end raises `UsageError`. Any later failure becomes the outcome, and only
    KeyboardInterrupt escapes. Setting `stop` has the effect of Ctrl-C, for a caller in another thread.
    """
    began = time.monotonic()
    target = targets.resolve_one(target) if isinstance(target, str) else target
    backends = Backends(backend) if isinstance(backend, str) else backend
    seen = Observation(case=case.name, target=target.name)
    predicted, attempts = predict, 0
    if options.keep:
        options = dataclasses.replace(options, keep=options.keep / Planned(case, target).folder)
    try:
        needs = needs_of(case)
        traits = target.traits(needs)
        seen.family = traits.family if traits.kind == "real" else None
        predicted = predict or prediction(case, traits)
        testbed = _testbed_for(case, target, backends, env)
        seen.backend = testbed.backend.name
        for attempts in range(1, case.repeat + 1):
            with _attempt(testbed, case, stop=stop, options=options) as attempt:
                latest = judge(case, attempt.evidence, partial(_try_target, attempt))
            # The run shows its first attempt, unless a later one is not `fixed`. After `unexpected` the
            # attempts go on, since one of them may yet reproduce the bug.
            if attempts == 1 or latest.outcome != "fixed":
                seen, verdict = attempt.observation, latest
            if verdict.outcome not in ("fixed", "unexpected"):
                break
        if verdict.outcome in ("fixed", "unexpected") and (reason := unmodelled_bug(case, needs, traits)):
            raise Skip(reason)
        if verdict.outcome == "unexpected" and not predict and (reason := unknown_expectation(case, traits)):
            verdict = verdict._replace(outcome="skipped", reason=f"{verdict.reason}, {reason}")
    except Skip as skip:
        verdict = Verdict("skipped", str(skip), [], [])
    except (MpibedError, OSError) as error:
        verdict = Verdict("error", str(error), [], [])
    except Exception:
        verdict = Verdict("error", f"a fault in mpibed itself:\n{traceback.format_exc()}", [], [])
    finally:
        if isinstance(backend, str):  # the caller's own back ends stay open
            backends.close()
    seen = replace(seen, case=case.name, attempts=attempts, seconds=round(time.monotonic() - began, 3))
    return Run(
        **asdict(seen),
        **verdict._asdict(),
        predicted=predicted,
        status=status_of(verdict.outcome, predicted),
        title=case.title,
        issue=case.issue,
        script=case.run,
        rerun=rerun_command(case, target, seen.backend or backends.choice, predict, env or {}, options),
    )


def observe_case(
    case: Case, target: Target, backends: Backends, attempt: int, *, env: Mapping[str, str] | None = None
) -> Observation:
    """Run the script once, and return what happened with no verdict. Raise `Skip` or `TestbedError`.

    Fresh nodes hand out the same process ids each time, so `--record` would take a printed id for steady
    output. To prevent that, each `attempt` first uses up a different number of ids.
    """

    def use_up_pids(nodes: Nodes) -> None:
        forks = ["sh", "-c", "(:); " * attempt * _PIDS_PER_ATTEMPT]
        nodes.run({node.name: forks for node in nodes.cluster.nodes}, _TRIVIAL_SECONDS)

    with _attempt(_testbed_for(case, target, backends, env), case, prepare=use_up_pids) as done:
        require_observable(case, done.evidence)
        return done.observation


def _testbed_for(case: Case, target: Target, backends: Backends, env: Mapping[str, str] | None) -> Testbed:
    needs = needs_of(case)
    if reason := refusal(case, needs, target.traits(needs)):
        raise Skip(reason)
    return Testbed(resolve(case.cluster, case.directory), target, backends, env=env, needs=needs)


def _attempt(
    testbed: Testbed,
    case: Case,
    *,
    prepare: Callable[[Nodes], None] | None = None,
    stop: threading.Event | None = None,
    options: Options = PLAIN,
) -> AbstractContextManager[Attempt]:
    metered = {
        node
        for checks in filter(None, [case.expect, case.symptom])
        for node, nics in checks.nics.items()
        if any(check.used is not None for check in nics.values())
    }
    return testbed.attempt(
        case.run,
        files=working_files(case),
        timeout=case.timeout,
        metered=metered,
        prepare=prepare,
        stop=stop,
        options=options,
    )


def _try_target(attempt: Attempt) -> str | None:
    """Run a trivial job without the case's files or defect. If it fails twice, say how."""
    first = attempt.nodes.cluster.nodes[0].name
    unset = [word for name in (TRACE_VARIABLE, *attempt.deployment.case_variables) for word in ("-u", name)]
    argv = ["env", *unset, "sh", "-c", _TRIVIAL_JOB.format(job=attempt.deployment.trivial_job)]
    for _ in range(2):
        done = attempt.nodes.run({first: argv}, _TRIVIAL_SECONDS)[first]
        if done.status == 0:
            return None
        if done.status is None:
            return f"It did not end within {_TRIVIAL_SECONDS} s"
    said = masked(done.stderr.decode(errors="replace").replace("\0", ""), attempt.evidence.secrets)
    return f"It ended with status {done.status}:\n{said.strip()[:2000]}"


def rerun_command(
    case: Case,
    target: Target,
    backend: str,
    predict: Prediction | None,
    env: Iterable[str],
    asked: Options = PLAIN,
) -> str:
    """Return the command that repeats a run from the current directory. `env` names what was passed."""
    path = _near(case.path.absolute())
    options = ["--target", target.name, "--backend", backend, *asked.words()]
    if predict:
        options += ["--predict", predict]
    for name in env:
        options += ["--env", name]
    return shlex.join([*_program(), "run", f"./{path}" if path.startswith("-") else path, *options])


@cache
def _program() -> list[str]:
    """Return the words that start this installation. Plain `mpibed` does only if PATH leads to it."""
    script = Path(sysconfig.get_path("scripts"), "mpibed")
    if not script.exists():
        return [sys.executable, "-m", "mpibed"]
    on_path = shutil.which("mpibed")
    return ["mpibed" if on_path and script.samefile(on_path) else str(script)]


def _near(path: Path) -> str:
    """Spell a path from the current directory, if it lies under that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
