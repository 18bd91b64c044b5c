"""Runs one case on one target: the prediction, the repeats and the verdict around a `Testbed`."""

import dataclasses
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial

from msgspec.structs import asdict, replace

from mpibed import targets
from mpibed.backends import Backends
from mpibed.backends.base import Nodes
from mpibed.case.files import working_files
from mpibed.case.matrix import cells, values_of, with_matrix
from mpibed.case.model import Case
from mpibed.cluster import resolve
from mpibed.results import Observation, Prediction, Run
from mpibed.running.attempts import Attempts
from mpibed.running.expectations import needs_of, prediction, refusal, unknown_expectation, unmodelled_bug
from mpibed.running.options import PLAIN, Options
from mpibed.running.planning import Planned, require_apart
from mpibed.running.rerun import rerun_command
from mpibed.running.testbed import Attempt, Testbed
from mpibed.support import limits
from mpibed.support.errors import MpibedError, Skip, UsageError
from mpibed.support.text import masked
from mpibed.targets.base import Target, Traits
from mpibed.verdict import Verdict, judge, require_observable, status_of
from mpibed_runtime.public import SEED_VARIABLE, TRACE_VARIABLE

_DECIDING = ("reproduced", "error", "unexpected", "skipped", "fixed")  # among the combinations of a matrix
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
    matrix: Mapping[str, object] | None = None,
    repeat: int | None = None,
    seed: int | None = None,
    stop: threading.Event | None = None,
    options: Options = PLAIN,
) -> Run:
    """Run a case, with its repeats. The arguments are as the options of `mpibed run`.

    The combinations of a matrix run until one reproduces, and the result is that of the one that decides.

    A wrong argument raises `UsageError`. Any later failure becomes the outcome, and only KeyboardInterrupt
    escapes. Setting `stop` has the effect of Ctrl-C, for a caller in another thread.
    """
    target = targets.resolve_one(target) if isinstance(target, str) else target
    if matrix:
        case = with_matrix(case, {name: _texts(values) for name, values in matrix.items()})
    require_apart(case, env or {})
    if repeat is not None and not 1 <= repeat <= limits.REPEAT:
        raise UsageError(f"repeat must be from 1 to {limits.REPEAT:,}, not {repeat}")
    options = dataclasses.replace(
        options, repeat=repeat or options.repeat, seed=options.seed if seed is None else seed
    )
    with closing(Backends(backend)) if isinstance(backend, str) else nullcontext(backend) as backends:

        def runs() -> Iterator[Run]:
            for cell in cells(replace(case, timeout=options.timeout or case.timeout)):
                yield (run := _run_cell(Planned(cell, target), backends, predict, env or {}, stop, options))
                if run.outcome == "reproduced" or not run.attempts:  # what stopped it would stop the others
                    return

        return min(runs(), key=lambda run: _DECIDING.index(run.outcome))


def _texts(values: object) -> list[str]:
    return list(map(str, values if isinstance(values, list | tuple | range) else [values]))


def _run_cell(
    planned: Planned,
    backends: Backends,
    predict: Prediction | None,
    env: Mapping[str, str],
    stop: threading.Event | None,
    options: Options,
) -> Run:
    began = time.monotonic()
    case, target = planned
    attempts, predicted = Attempts(planned, options), predict
    try:
        traits = target.traits(needs_of(case))
        attempts.seen.family = traits.family if traits.kind == "real" else None
        predicted = predict or prediction(case, traits)
        testbed = testbed_for(case, target, backends, env)
        attempts.seen.backend = testbed.backend.name
        while attempts.go_on:
            with (
                attempts.next(seeded=traits.kind == "python") as own,
                _attempt(testbed, case, stop=stop, options=own) as attempt,
            ):
                verdict = judge(case, attempt.evidence, partial(_try_target, attempt))
                attempts.judged(attempt.observation, verdict)
        attempts.verdict = _as_far_as_known(attempts.verdict, case, traits, predict)
    except Skip as skip:
        attempts.ended("skipped", str(skip))
    except (MpibedError, OSError) as error:
        attempts.ended("error", str(error))
    except Exception:
        attempts.ended("error", f"a fault in mpibed itself:\n{traceback.format_exc()}")
    seen, verdict = attempts.seen, attempts.verdict
    seen = replace(seen, case=case.name, attempts=attempts.made, seconds=round(time.monotonic() - began, 3))
    if attempts.seed is not None and verdict.outcome != "fixed":  # the one attempt replays
        options = dataclasses.replace(options, seed=attempts.seed, repeat=None)
    return Run(
        **asdict(seen),
        **verdict._asdict(),
        predicted=predicted,
        status=status_of(verdict.outcome, predicted),
        title=case.title,
        issue=case.issue,
        script=case.run,
        rerun=rerun_command(case, target, seen.backend or backends.choice, predict, env, options),
        matrix=planned.values,
        reproductions=attempts.counts["reproduced"],
        unexpected=attempts.counts["unexpected"],
        interval=attempts.interval,
        seed=attempts.seed,
        kept=str(attempts.kept) if attempts.kept else None,
    )


def _as_far_as_known(verdict: Verdict, case: Case, traits: Traits, predict: Prediction | None) -> Verdict:
    """Make a skip of a verdict that says nothing about this target."""
    if verdict.outcome in ("fixed", "unexpected") and (
        reason := unmodelled_bug(case, needs_of(case), traits)
    ):
        raise Skip(reason)
    if verdict.outcome == "unexpected" and not predict and (reason := unknown_expectation(case, traits)):
        return verdict._replace(outcome="skipped", reason=f"{verdict.reason}, {reason}")
    return verdict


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

    options = Options(variables=values_of(case))
    with _attempt(
        testbed_for(case, target, backends, env), case, prepare=use_up_pids, options=options
    ) as done:
        require_observable(case, done.evidence)
        return done.observation


def testbed_for(case: Case, target: Target, backends: Backends, env: Mapping[str, str] | None) -> Testbed:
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
    unset = [
        word
        for name in (TRACE_VARIABLE, SEED_VARIABLE, *attempt.deployment.case_variables)
        for word in ("-u", name)
    ]
    argv = ["env", *unset, "sh", "-c", _TRIVIAL_JOB.format(job=attempt.deployment.trivial_job)]
    for _ in range(2):
        done = attempt.nodes.run({first: argv}, _TRIVIAL_SECONDS)[first]
        if done.status == 0:
            return None
        if done.status is None:
            return f"It did not end within {_TRIVIAL_SECONDS} s"
    said = masked(done.stderr.decode(errors="replace").replace("\0", ""), attempt.evidence.secrets)
    return f"It ended with status {done.status}:\n{said.strip()[:2000]}"
