"""Reads the files that `images/preload/probe.c` leaves in the trace directory."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from mpibed.support.errors import TestbedError
from mpibed.support.signals import signal_name

Process = tuple[str, int]  # a host and a process id


class Record(NamedTuple):
    thread: int
    kind: str
    text: str


@dataclass
class RankLog:
    """All that one rank recorded."""

    job: str
    rank: int
    started: int  # nanoseconds
    host: str
    bound: str  # comma-separated CPUs; empty if the launcher did not bind it
    synthetic: str  # the command's own HWLOC_SYNTHETIC
    pids: list[int]  # the launcher's child, and last the process that started MPI, if any did
    records: list[Record] = field(default_factory=list)


def read_ranks(trace: Path) -> list[RankLog]:
    """Return the ranks of all jobs, in the order in which they started."""
    if any(trace.glob("*.cut")):
        raise TestbedError("the job could not write its records; check that the disk is not full")
    logs = (_read_rank(path) for path in trace.glob("*.rank"))
    return sorted((log for log in logs if log), key=lambda log: log.started)


def _read_rank(path: Path) -> RankLog | None:
    # A process that was killed at the wrong moment leaves an empty file or an unfinished line.
    lines = (line.split("\t", 2) for line in path.read_text(errors="replace").split("\n")[:-1])
    records = [Record(int(thread), kind, text) for thread, kind, text in lines]
    if not records or records[0].kind != "start":
        return None
    job, rank = path.stem.rsplit(".", 1)
    started, host, bound, synthetic = records[0].text.split("\t", 3)
    pids = [record.thread for record in records if record.kind in ("start", "library")]
    return RankLog(job, int(rank), int(started), host, bound, synthetic, pids, records[1:])


def read_deaths(trace: Path) -> dict[Process, str]:
    """Return the signal that ended each process, unless its parent sent it."""
    names = (path.stem.rsplit(".", 2) for path in trace.glob("*.death"))
    return {(host, int(pid)): signal_name(int(number)) for host, pid, number in names}


def read_failures(trace: Path) -> set[Process]:
    """Return the children of Hydra's proxies that exited with a failing status."""
    return {_process(path) for path in trace.glob("*.failed")}


class JobRecord(NamedTuple):
    """A launcher, or an MPI program that was started with none."""

    started: int  # nanoseconds
    site: str
    status: int | None  # None if it was not seen to end


def read_jobs(trace: Path) -> dict[Process, JobRecord]:
    """Return the jobs by the process that leads each, oldest first."""
    statuses: dict[str, int] = {}
    for path in trace.glob("*.exit"):
        process, _, status = path.stem.rpartition(".")
        statuses[process] = max(statuses.get(process, 0), int(status))  # it may crash after calling exit
    jobs = {}
    for path in trace.glob("*.job"):
        started, _, site = path.read_text(errors="replace").partition("\t")
        jobs[_process(path)] = JobRecord(int(started or 0), site, statuses.get(path.stem))
    return dict(sorted(jobs.items(), key=lambda item: item[1].started))


class Calls(NamedTuple):
    """A process's counters; see `images/preload/calls.c`."""

    completed: int = 0
    polls: int = 0
    inside: int = 0
    latest: int = 0


def read_calls(trace: Path) -> dict[Process, Calls]:
    counters = {_process(path): path.read_bytes() for path in trace.glob("*.calls")}
    return {process: Calls(*memoryview(data).cast("q")) for process, data in counters.items()}


def _process(path: Path) -> Process:
    host, _, pid = path.stem.rpartition(".")
    return host, int(pid)


def read_starts(trace: Path, role: Literal["launcher", "daemon"]) -> dict[Process, int]:
    """Return when each mpirun, or each daemon, started."""
    return {_process(path): int(path.read_text() or 0) for path in trace.glob(f"*.{role}")}
