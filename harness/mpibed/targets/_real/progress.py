"""Tells whether a real MPI's jobs are getting further.

Ranks spin while they wait, so CPU time counts only for a rank that has stayed out of MPI meanwhile.
"""

from pathlib import Path
from typing import NamedTuple

from mpibed.backends.base import Nodes
from mpibed.targets._real.records import Calls, Process, read_calls, read_jobs, read_ranks
from mpibed.targets.base import HANG_SECONDS

_COMPUTING_TICKS = 5  # hundredths of a second; a sleeping rank's helper threads use less
_USER_TICKS, _SYSTEM_TICKS = 11, 12  # among the fields of /proc/PID/stat that follow the name


class ProgressSample(NamedTuple):
    calls: dict[Process, Calls]
    ticks: dict[Process, int]  # of CPU time, for each rank that is alive
    ranks: int  # that have ever started

    def is_ahead_of(self, earlier: "ProgressSample") -> bool:
        if self.ranks != earlier.ranks or _completed(self) != _completed(earlier):
            return True
        for process, ticks in self.ticks.items():
            now = self.calls.get(process, Calls())
            stayed_outside_mpi = now == earlier.calls.get(process, Calls()) and not now.inside
            if stayed_outside_mpi and ticks - earlier.ticks.get(process, 0) >= _COMPUTING_TICKS:
                return True
        return False


def take_sample(nodes: Nodes) -> ProgressSample:
    trace = nodes.get(nodes.trace)
    ranks = read_ranks(trace)
    commands = {}
    for node in nodes.cluster.nodes:
        pids = [pid for rank in ranks if rank.host == node.name for pid in rank.pids]
        if pids:
            commands[node.name] = ["cat", *(f"/proc/{pid}/stat" for pid in pids)]
    ticks = {}
    for host, done in nodes.run(commands, HANG_SECONDS).items():
        for line in done.stdout.splitlines():
            fields = line.rpartition(b")")[2].split()
            ticks[host, int(line.split()[0])] = int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])
    return ProgressSample(read_calls(trace), ticks, len(ranks))


def was_busy_at(trace: Path, seconds: float) -> bool:
    """Say whether MPI calls were still completing when the last job had run for that long."""
    started = max((job.started for job in read_jobs(trace).values()), default=0)
    latest = max((calls.latest for calls in read_calls(trace).values()), default=0)
    busy_seconds = (latest - started) / 1e9
    allowed_gap = min(1, seconds / 4)
    return busy_seconds >= seconds - allowed_gap


def _completed(sample: ProgressSample) -> int:
    return sum(calls.completed for calls in sample.calls.values())
