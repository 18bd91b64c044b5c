"""What a script's `fault` commands mean for its verdict.

A death that the case asked for is no failure of the testbed. A fault that did not happen leaves no verdict.
"""

import re
from dataclasses import replace

from mpibed.results.evidence import Evidence
from mpibed.support.errors import TestbedError
from mpibed.support.text import masked

_DIED_WITH_NODE = -9  # as the status of a job, which its launcher had no time to record
_LOST_DAEMON = re.compile(r"lost communication with the daemon on (\S+)")  # the runtime's words
_LOST_LAUNCHER = re.compile(r"mpirun was killed|lost mpirun")


def kills(evidence: Evidence) -> bool:
    return any(event.killed for event in evidence.injected)


def may_lose_daemons(evidence: Evidence) -> bool:
    """Whether a node was killed or the network was harmed."""
    return any(event.seconds is not None and not event.node for event in evidence.injected)


def excused(evidence: Evidence) -> Evidence:
    """Take out of the testbed's failures those that follow from `fault kill NODE`."""
    nodes = {event.killed for event in evidence.injected if event.killed and not event.node}
    if not nodes:
        return evidence

    def is_asked_for(failure: str) -> bool:
        daemon = _LOST_DAEMON.search(failure)
        return daemon[1] in nodes if daemon else bool(_LOST_LAUNCHER.search(failure))

    failures = tuple(failure for failure in evidence.faults if not is_asked_for(failure))
    launches = evidence.launches
    if any(map(_LOST_LAUNCHER.search, evidence.faults)):
        launches = tuple(
            each._replace(status=_DIED_WITH_NODE) if each.status is None else each for each in launches
        )
    return replace(
        evidence, faults=failures, launches=launches, killed_daemons=evidence.killed_daemons - nodes
    )


def without_asked_kills(evidence: Evidence) -> Evidence:
    """The script has hidden nothing if a rank or a launcher that it killed is all that failed."""
    if not kills(evidence):
        return evidence
    launches = tuple(each for each in evidence.launches if each.status != _DIED_WITH_NODE)
    return replace(evidence, signals=evidence.signals - {"SIGKILL"}, launches=launches)


def require_injected(evidence: Evidence) -> None:
    for event in evidence.injected:
        if event.problem and not event.lacking:
            raise TestbedError(masked(event.complaint, evidence.secrets))
