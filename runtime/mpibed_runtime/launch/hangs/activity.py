"""Tells, from outside and without disturbing them, whether the ranks of a node are making progress.

Each MPI process counts in a small shared file what it has completed, and how often it has polled. It makes
progress if the first count grows. It also does if it computes: it uses a real share of a CPU, and does not
poll. That holds for the processes that it starts too, and for a rank that has not called MPI_Init.
"""

import mmap
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from struct import Struct
from typing import NamedTuple

from mpibed_runtime.launch.processes import Usage, family, process_table

FINISHED, POLLED = range(2)

_COUNTS = Struct("QQ")
_PREFIX = "counts."
_ROOT = "root."
# Of the CPU time that a process would get if it never slept. One that only wakes now and then uses far less.
_REAL_SHARE = 0.2


class Sample(NamedTuple):
    """`counts` and `cpu`, in seconds, are by process id."""

    time: float
    counts: dict[int, tuple[int, int]]
    cpu: dict[int, float]
    parents: dict[int, int]


def private_counts() -> memoryview:
    return memoryview(bytearray(_COUNTS.size)).cast("Q")


def share_counts(session: str) -> memoryview:
    """Make this process's counts, in a file of its job's directory."""
    with open(os.path.join(session, f"{_PREFIX}{os.getpid()}"), "w+b", 0) as file:
        file.write(bytes(_COUNTS.size))
        return memoryview(mmap.mmap(file.fileno(), _COUNTS.size)).cast("Q")


def name_daemon(session: str) -> None:
    """Say that the descendants of this process are the job's ranks."""
    os.close(os.open(os.path.join(session, f"{_ROOT}{os.getpid()}"), os.O_CREAT, 0o600))


def sample(sessions: Iterable[str]) -> Sample:
    counts: dict[int, tuple[int, int]] = {}
    daemons: list[int] = []
    for name, path in _files(sessions):
        if name.startswith(_ROOT):
            daemons.append(int(name.removeprefix(_ROOT)))
        elif name.startswith(_PREFIX):
            with suppress(OSError), open(path, "rb") as file:
                counts[int(name.removeprefix(_PREFIX))] = _COUNTS.unpack(
                    file.read().ljust(_COUNTS.size, b"\0")
                )
    table = process_table() if counts or daemons else {}
    ranks: dict[int, Usage] = {pid: table[pid] for pid in family(table, [*daemons, *counts]) - set(daemons)}
    cpu = {pid: usage.seconds for pid, usage in ranks.items()}
    return Sample(time.monotonic(), counts, cpu, {pid: usage.parent for pid, usage in ranks.items()})


def progressed(before: Sample, after: Sample) -> bool:
    used = {pid: seconds - before.cpu.get(pid, 0) for pid, seconds in after.cpu.items()}
    # A parent is charged with the whole life of a child that it has reaped.
    for pid in before.cpu.keys() - after.cpu.keys():
        heir = pid
        while heir in before.parents and heir not in used:
            heir = before.parents[heir]
        if heir in used:
            used[heir] -= before.cpu[pid]
    for pid, counts in after.counts.items():
        earlier = before.counts.get(pid, (0, 0))
        if counts[FINISHED] != earlier[FINISHED]:
            return True
        if counts[POLLED] != earlier[POLLED]:
            used.pop(pid, None)
    return bool(used) and max(used.values()) > _REAL_SHARE * _fair_share() * (after.time - before.time)


def _fair_share() -> float:
    """Estimate the part of a core that a busy process gets now."""
    with open("/proc/loadavg") as file:
        runnable = int(file.read().split()[3].partition("/")[0])
    return min(1, len(os.sched_getaffinity(0)) / max(1, runnable))


def _files(sessions: Iterable[str]) -> Iterator[tuple[str, str]]:
    for session in sessions:
        with suppress(OSError):  # the job has just ended, or is another user's
            yield from [(entry.name, entry.path) for entry in os.scandir(session)]
