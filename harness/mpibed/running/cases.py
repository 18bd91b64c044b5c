"""Runs one case on one target. `run_case` is the way in for every command that needs a verdict."""

import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TypeVar

import msgspec

from mpibed.backends import Backends
from mpibed.backends.base import Backend, Command, Nodes
from mpibed.case.model import Case
from mpibed.cluster import Cluster, resolve
from mpibed.results import Observation, Prediction, Run
from mpibed.results.evidence import Evidence
from mpibed.running.capture import Capture, TooMuchOutput
from mpibed.running.environment import secrets_of
from mpibed.running.observation import observed
from mpibed.running.rerun import rerun_command
from mpibed.running.shell_traps import script_command, script_files, with_logs
from mpibed.running.staging import case_files, stage
from mpibed.running.traffic import Meter
from mpibed.running.waiting import Slow, wait_for_script
from mpibed.support.errors import MpibedError, Skip
from mpibed.support.text import masked
from mpibed.targets.base import HANG_SECONDS, Deployment, Target
from mpibed.verdict import Verdict, judge, require_observable, status_of
from mpibed_runtime.public import TRACE_VARIABLE

T = TypeVar("T")

_PIDS_PER_ATTEMPT = 47
_TRIVIAL_SECONDS = 60
_TRIVIAL_JOB = """
export HOME="$TMPDIR"; cd
exec mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2 \\
    python -c 'from mpi4py import MPI; MPI.COMM_WORLD.Barrier()'
"""


def run_case(
    case: Case,
    target: Target,
    backends: Backends,
    predict: Prediction | None = None,
    stop: threading.Event | None = None,
    *,
    env: Mapping[str, str] | None = None,
) -> Run:
    """Run the case, with its repeats. Failures become the outcome; only KeyboardInterrupt escapes.

    Setting `stop` has the effect of Ctrl-C, for a caller that is not the main thread.
    """
    began = time.monotonic()
    seen = Observation(case=case.name, target=target.name)
    predicted, attempts = predict, 0
    try:
        predicted = predict or target.predict(case)
        cluster, backend = _prepare(case, target, backends)
        blank = seen = msgspec.structs.replace(seen, backend=backend.name)
        for attempts in range(1, case.repeat + 1):
            latest = _attempt(case, target, backend, cluster, blank, env or {}, stop, judge)
            if attempts == 1 or latest[1].outcome != "fixed":
                seen, verdict = latest
            if verdict.outcome not in ("fixed", "unexpected"):
                break
        if verdict.outcome in ("fixed", "unexpected") and (reason := target.unmodelled_bug(case)):
            raise Skip(reason)
    except Skip as skip:
        verdict = Verdict("skipped", str(skip), [], [])
    except (MpibedError, OSError) as error:
        verdict = Verdict("error", str(error), [], [])
    except Exception:
        verdict = Verdict("error", f"a fault in mpibed itself:\n{traceback.format_exc()}", [], [])
    seen = msgspec.structs.replace(seen, attempts=attempts, seconds=round(time.monotonic() - began, 3))
    return Run(
        **msgspec.structs.asdict(seen),
        **verdict._asdict(),
        predicted=predicted,
        status=status_of(verdict.outcome, predicted),
        title=case.title,
        issue=case.issue,
        script=case.run,
        rerun=rerun_command(case, target, seen.backend or backends.choice, predict, env or {}),
    )


def observe_case(
    case: Case, target: Target, backends: Backends, attempt: int, *, env: Mapping[str, str] | None = None
) -> Observation:
    """Run the script once, and return what happened with no verdict. Raise `Skip` or `TestbedError`.

    Fresh nodes hand out the same process ids each time. Here they differ with `attempt`, as real ones do.
    """
    cluster, backend = _prepare(case, target, backends)
    blank = Observation(case=case.name, target=target.name, backend=backend.name, attempts=1)
    spent = attempt * _PIDS_PER_ATTEMPT
    return _attempt(case, target, backend, cluster, blank, env or {}, None, _only_observe, spent)[0]


def _only_observe(case: Case, evidence: Evidence, try_target: Callable[[], str | None]) -> None:
    require_observable(case, evidence)


def _prepare(case: Case, target: Target, backends: Backends) -> tuple[Cluster, Backend]:
    if reason := target.refusal(case):
        raise Skip(reason)
    cluster = resolve(case.cluster, case.directory)
    return cluster, backends.choose(partial(backend_refusal, case, target, cluster))


def backend_refusal(case: Case, target: Target, cluster: Cluster, backend: Backend) -> str | None:
    if case.requires.network and not backend.real_network:
        return f"needs real network interfaces, which the back end {backend.name} lacks"
    return target.backend_refusal(backend, cluster) or backend.refusal(cluster)


def gather(evidence: Evidence, nodes: Nodes, deployment: Deployment) -> Evidence:
    """Complete the evidence before the kill, which must not count as a signal or as a lost daemon."""
    if fault := nodes.fault():
        return replace(evidence, faults=(fault,))
    return deployment.collect(evidence)


def _attempt(
    case: Case,
    target: Target,
    backend: Backend,
    cluster: Cluster,
    blank: Observation,
    env: Mapping[str, str],
    stop: threading.Event | None,
    conclude: Callable[[Case, Evidence, Callable[[], str | None]], T],
    spent_pids: int = 0,
) -> tuple[Observation, T]:
    with backend.start(cluster) as nodes, closing(Capture()) as capture:
        nodes.put(case_files(case, nodes.home) | script_files(nodes, case.run))
        if spent_pids:
            forks = ["sh", "-c", "(:); " * spent_pids]
            nodes.run({node.name: forks for node in cluster.nodes}, _TRIVIAL_SECONDS)
        meter = Meter(case, nodes)
        deployment, environment = stage(case, target, backend, nodes, facts=True, passed=env, path=meter.path)
        command = nodes.start(cluster.nodes[0].name, script_command(nodes), capture)
        status: int | None = None
        faults: tuple[str, ...] = ()
        try:
            progressed = _progress_check(capture, deployment)
            status = wait_for_script(command, case.timeout, progressed, stop or threading.Event())
        except (Slow, TooMuchOutput) as error:
            faults = (str(error),)
        report = _hang_report(nodes, deployment, command) if status is None and not faults else ""
        evidence = replace(
            capture.evidence(status), hang_report=report, sent=meter.sent(), secrets=secrets_of(env)
        )
        evidence = gather(with_logs(evidence, nodes), nodes, deployment)
        if faults:
            evidence = replace(evidence, hang=False, faults=evidence.faults or faults)
        nodes.kill()
        conclusion = conclude(case, evidence, partial(_try_target, nodes, deployment, evidence))
    return observed(blank, cluster, evidence, environment), conclusion


def _progress_check(capture: Capture, deployment: Deployment) -> Callable[[], bool]:
    sizes = [0]

    def progressed() -> bool:
        in_mpi = deployment.progressed()
        sizes.append(capture.size)
        return in_mpi or sizes[-1] != sizes[-2]

    return progressed


def _try_target(nodes: Nodes, deployment: Deployment, evidence: Evidence) -> str | None:
    """Run a trivial job that owes nothing to the case, and say how it failed. It gets a second chance."""
    first = nodes.cluster.nodes[0].name
    unset = [word for name in (TRACE_VARIABLE, *deployment.case_variables) for word in ("-u", name)]
    argv = ["env", *unset, "sh", "-c", _TRIVIAL_JOB]
    for _ in range(2):
        done = nodes.run({first: argv}, _TRIVIAL_SECONDS)[first]
        if done.status == 0:
            return None
        if done.status is None:
            return f"It did not end within {_TRIVIAL_SECONDS} s"
    said = masked(done.stderr.decode(errors="replace").replace("\0", ""), evidence.secrets)
    return f"It ended with status {done.status}:\n{said.strip()[:2000]}"


def _hang_report(nodes: Nodes, deployment: Deployment, command: Command) -> str:
    printed = nodes.run(deployment.hang_commands(), HANG_SECONDS).values()
    command.wait(0)  # for what the job wrote in the meantime
    return b"".join(each.stdout + each.stderr for each in printed).decode(errors="replace")
