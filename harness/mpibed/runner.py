"""Runs one case on one target. `run_case` is the way in for every command that needs a verdict."""

import threading
import time
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import msgspec

from mpibed.backends import Backends
from mpibed.backends.base import Backend, Command, File, Nodes
from mpibed.capture import Capture
from mpibed.case.model import Case
from mpibed.cluster import Cluster, resolve
from mpibed.errors import MpibedError, Skip
from mpibed.evidence import Evidence
from mpibed.observation import observed
from mpibed.rerun import rerun_command
from mpibed.results import Observation, Prediction, Run
from mpibed.staging import case_files, stage
from mpibed.targets.base import HANG_SECONDS, Deployment, Target
from mpibed.traffic import Meter
from mpibed.verdict import Verdict, judge, require_sound, status_of

_STOP_POLL_SECONDS = 0.1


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
            observation, evidence = _attempt(case, target, backend, cluster, blank, stop or threading.Event())
            latest = observation, judge(case, evidence)
            if attempts == 1 or latest[1].outcome != "fixed":
                seen, verdict = latest
            if verdict.outcome not in ("fixed", "unexpected"):
                break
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
        rerun=rerun_command(case, target, seen.backend or backends.choice, predict),
    )


def observe_case(
    case: Case, target: Target, backends: Backends, *, env: Mapping[str, str] | None = None
) -> Observation:
    """Run the script once, and return what happened with no verdict. Raise `Skip` or `TestbedError`."""
    cluster, backend = _prepare(case, target, backends)
    blank = Observation(case=case.name, target=target.name, backend=backend.name, attempts=1)
    observation, evidence = _attempt(case, target, backend, cluster, blank, threading.Event())
    require_sound(evidence)
    return observation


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
    case: Case, target: Target, backend: Backend, cluster: Cluster, blank: Observation, stop: threading.Event
) -> tuple[Observation, Evidence]:
    with backend.start(cluster) as nodes:
        script = nodes.root / "run.sh"
        nodes.put({**case_files(case, nodes.home), script: File(f"{case.run}\n".encode())})
        meter = Meter(case, nodes)
        deployment, environment = stage(case, target, backend, nodes, facts=True, path=meter.path)
        capture = Capture()
        command = nodes.start(cluster.nodes[0].name, ["bash", str(script)], capture)
        status = _wait(command, case.timeout, stop)
        report = "" if status is not None else _hang_report(nodes, deployment, command)
        evidence = replace(capture.evidence(status), hang_report=report, sent=meter.sent())
        evidence = gather(evidence, nodes, deployment)
        nodes.kill()
    return observed(blank, cluster, evidence, environment), evidence


def _wait(command: Command, timeout: float, stop: threading.Event) -> int | None:
    deadline = time.monotonic() + timeout
    while not stop.is_set():
        left = deadline - time.monotonic()
        status = command.wait(max(0, min(left, _STOP_POLL_SECONDS)))
        if status is not None or left <= 0:
            return status
    raise KeyboardInterrupt


def _hang_report(nodes: Nodes, deployment: Deployment, command: Command) -> str:
    printed = nodes.run(deployment.hang_commands(), HANG_SECONDS).values()
    command.wait(0)  # for what the job wrote in the meantime
    return b"".join(each.stdout + each.stderr for each in printed).decode(errors="replace")
