"""Runs a script on nodes that are ready, and gathers the evidence of how it went."""

import threading
from collections.abc import Callable
from dataclasses import replace

from mpibed.backends.base import Nodes, RunningCommand, Sink, Stream
from mpibed.results.evidence import Evidence
from mpibed.running.capture import Capture, TooMuchOutput
from mpibed.running.shell_traps import script_command, with_logs
from mpibed.running.staging import Stage
from mpibed.running.traffic import Meter
from mpibed.running.waiting import ScriptWait, Slow
from mpibed.targets.base import HANG_SECONDS, Deployment
from mpibed.verdict.faults import excused
from mpibed.verdict.shell_script import Script

_STOPPED_WHILE_BUSY = (
    "`timeout` ended a job that was still making progress, so it does not hang. Raise its limit"
)


def gather(
    staged: Stage,
    script: str,
    timeout: float,
    capture: Capture,
    meter: Meter,
    stop: threading.Event | None,
    on_output: Sink | None,
) -> Evidence:
    """Return once the script has ended or passed its timeout. Whatever still runs is left running."""
    nodes, deployment, scheduler, _ = staged
    sink = tee(capture, on_output) if on_output else capture
    command = nodes.start_script(scheduler.command(script_command(nodes), script), sink)
    # The test for the word saves parsing most scripts.
    own_limit = Script(script, {}).shortest_time_limit if "timeout" in script else None
    wait = ScriptWait(command, _progress_check(capture, deployment), own_limit, stop)
    status = None
    cut_short = None  # why the run says nothing about the bug, if it was ended too soon
    try:
        status = wait.status(timeout)
    except (Slow, TooMuchOutput) as error:
        cut_short = str(error)
    report = _hang_report(nodes, deployment, command) if status is None and not cut_short else ""
    scheduler.add_output(script, sink)
    evidence = replace(capture.evidence(status), hang_report=report, sent=meter.sent())
    evidence = with_findings(with_logs(evidence, nodes, script), staged)
    if evidence.stopped_by_timeout and wait.never_stalled and not evidence.hang:
        cut_short = cut_short or _STOPPED_WHILE_BUSY
    return replace(evidence, hang=False, faults=evidence.faults or (cut_short,)) if cut_short else evidence


def with_findings(evidence: Evidence, staged: Stage) -> Evidence:
    """Add the target's findings. Call it before `nodes.kill`, or our own signals would be among them."""
    nodes, deployment, scheduler, _ = staged
    if fault := nodes.fault() or scheduler.fault():
        return replace(evidence, faults=(fault,))
    evidence = replace(evidence, injected=tuple(nodes.injected()))
    return excused(evidence.with_findings(deployment.findings(evidence.stdout, evidence.stderr)))


def tee(first: Sink, second: Sink) -> Sink:
    def both(stream: Stream, data: bytes) -> None:
        first(stream, data)
        second(stream, data)

    return both


def _progress_check(capture: Capture, deployment: Deployment) -> Callable[[], bool]:
    """Return a function that says whether there has been output, or progress in MPI, since its last call."""
    last_size = 0

    def progressed() -> bool:
        nonlocal last_size
        in_mpi = deployment.progressed()
        printed = capture.size != last_size
        last_size = capture.size
        return in_mpi or printed

    return progressed


def _hang_report(nodes: Nodes, deployment: Deployment, command: RunningCommand) -> str:
    printed = nodes.run(deployment.hang_commands(), HANG_SECONDS).values()
    command.wait(0)  # for what the job wrote in the meantime
    return b"".join(each.stdout + each.stderr for each in printed).decode(errors="replace")
