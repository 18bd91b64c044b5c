"""What the preloaded probe lets the harness see of a real MPI's jobs."""

import math
import re
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import ClassVar

from packaging.version import Version

from mpibed.backends.base import Nodes
from mpibed.results import Build
from mpibed.results.evidence import Findings, Launch, Site
from mpibed.support.releases import three_numbers
from mpibed.targets._real.facts import read_trace
from mpibed.targets._real.progress import ProgressSample, take_sample, was_busy_at
from mpibed.targets._real.records import read_deaths, read_failures, read_jobs, read_ranks, read_starts
from mpibed.targets.base import KILLED_LAUNCHER, SLOW_JOB, Deployment


class ProbedDeployment(Deployment):
    case_variables = ("HWLOC_XMLFILE",)
    time_limit: ClassVar[re.Pattern[str]]  # the launcher's message, with the group `seconds`

    def __init__(self, nodes: Nodes, build: Build) -> None:
        self.build = build
        self._nodes = nodes
        self._family = build.family
        self._version = three_numbers(Version(build.version))
        self._sample = ProgressSample({}, {}, 0)

    def progressed(self) -> bool:
        before, self._sample = self._sample, take_sample(self._nodes)
        return self._sample.is_ahead_of(before)

    def findings(self, stdout: str, stderr: str) -> Findings:
        trace = self._nodes.get(self._nodes.trace)
        found = read_trace(trace, self._nodes.cluster, self._version, self._family)
        killed = self._nodes.killed() | {
            process for process, signal in read_deaths(trace).items() if signal == "SIGKILL"
        }
        faults = [KILLED_LAUNCHER] if killed & read_starts(trace, "launcher").keys() else []
        limit = self.time_limit.search(stdout + stderr)
        if limit and limit["seconds"] and was_busy_at(trace, int(limit["seconds"])):
            faults.append(SLOW_JOB)
        return replace(
            found,
            job_hung=bool(limit),
            launches=_launches(trace),
            faults=tuple(faults),
            aborted=any(trace.glob("*.aborted")),
            rank_failed=not read_failures(trace).isdisjoint(
                (each.host, each.pids[0]) for each in read_ranks(trace)
            ),
            lacking=tuple(sorted({path.read_text().strip() for path in trace.glob("*.lacking")})),
            killed_daemons=frozenset(host for host, _ in killed & read_starts(trace, "daemon").keys()),
        )


def _launches(trace: Path) -> tuple[Launch, ...]:
    jobs = list(read_jobs(trace).values())
    rank_starts = [rank.started for rank in read_ranks(trace)]
    launches = []
    for job, following in zip_longest(jobs, jobs[1:]):
        # A rank does not name its launcher, so it is taken to belong to the last one before it.
        until = following.started if following else math.inf
        started_ranks = any(job.started <= started < until for started in rank_starts)
        launches.append(Launch(Site.parse(job.site), job.status, started_ranks))
    return tuple(launches)
