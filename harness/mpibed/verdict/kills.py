"""Recognises a job that was killed from outside, as by the kernel when memory runs out.

Nothing tells who sent a SIGKILL, so it counts as a fault of the testbed unless the case's checks name it.
"""

import signal

import msgspec

from mpibed.case.model import Case
from mpibed.results.evidence import Evidence

_KILLED_STATUS = 128 + signal.SIGKILL
_LOST = "lost communication"
_LOST_DAEMON = f"{_LOST} with a remote daemon"  # a real mpirun's words; the runtime records a fault itself


def unexplained_kill(case: Case, evidence: Evidence) -> str | None:
    checks = [each for each in (case.symptom, case.expect) if each]
    if not any(each.signal == "SIGKILL" or each.exit == _KILLED_STATUS for each in checks):
        if "SIGKILL" in evidence.signals:
            return _killed("a rank", "signal: SIGKILL")
        if evidence.exit == _KILLED_STATUS:
            return _killed("the script or its last command", f"exit: {_KILLED_STATUS}")
    if (loss := _lost_daemon(evidence)) and _LOST.encode() not in msgspec.json.encode(checks):
        return f"{loss}. If that is the bug, check that `output` contains '{_LOST}'"
    return None


def _lost_daemon(evidence: Evidence) -> str | None:
    if evidence.killed_daemons:
        return f"the daemon on {min(evidence.killed_daemons)} got SIGKILL, perhaps for lack of memory"
    # Before any rank has started, the same words may only mean that the launch agent or its daemon gave up.
    if evidence.job and evidence.job.ranks and _LOST_DAEMON in evidence.stdout + evidence.stderr:
        return f"mpirun {_LOST_DAEMON}"
    return None


def _killed(what: str, check: str) -> str:
    return f"{what} got SIGKILL, perhaps for lack of memory. If the case means that, check for `{check}`"
