"""Tells, from outside and without disturbing them, whether the ranks of a node are making progress.

Each MPI process keeps two counts in a small shared file: the operations that it has finished, and how often
it has polled. Between two samples, a node has made progress if either of these holds:

- some process has finished an operation;
- some process has computed: it used a real share of a CPU, and did not poll. A loop around MPI_Test also
  uses a CPU, but is only waiting.

The second rule also covers the ranks' children, and ranks that have not called MPI_Init.
"""

import mmap
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from struct import Struct
from typing import NamedTuple

from mpibed_runtime.launch.processes import family, process_table

# The indexes of a process's two counts.
FINISHED, POLLED = range(2)

_COUNTS = Struct("QQ")
# The names of files in a job's directory, each followed by a process id.
_COUNTS_FILE = "counts."
_DAEMON_FILE = "root."
# A process computes if it uses this part of the CPU time that it could get. One that only wakes now and then
# uses far less.
_REAL_SHARE = 0.2


class ActivitySample(NamedTuple):
    """The ranks of a node at one moment. The keys are process ids, and `cpu` is in seconds."""

    time: float
    counts: dict[int, tuple[int, int]]
    cpu: dict[int, float]
    parents: dict[int, int]


def private_counts() -> memoryview:
    """Make counts that nobody else sees, for a process that has no job directory yet."""
    return memoryview(bytearray(_COUNTS.size)).cast("Q")


def share_counts(session: str) -> memoryview:
    """Make this process's counts, in a file of its job's directory."""
    with open(os.path.join(session, f"{_COUNTS_FILE}{os.getpid()}"), "w+b", buffering=0) as file:
        file.write(bytes(_COUNTS.size))
        return memoryview(mmap.mmap(file.fileno(), _COUNTS.size)).cast("Q")


def name_daemon(session: str) -> None:
    """Leave a mark in a job's directory: the descendants of this process are the job's ranks."""
    os.close(os.open(os.path.join(session, f"{_DAEMON_FILE}{os.getpid()}"), os.O_CREAT, 0o600))


def sample(sessions: Iterable[str]) -> ActivitySample:
    counts: dict[int, tuple[int, int]] = {}
    daemons: list[int] = []
    for name, path in _files(sessions):
        if name.startswith(_DAEMON_FILE):
            daemons.append(int(name.removeprefix(_DAEMON_FILE)))
        elif name.startswith(_COUNTS_FILE):
            with suppress(OSError), open(path, "rb") as file:
                data = file.read().ljust(_COUNTS.size, b"\0")  # a file that was just made is still empty
                counts[int(name.removeprefix(_COUNTS_FILE))] = _COUNTS.unpack(data)
    table = process_table() if counts or daemons else {}
    ranks_and_children = family(table, [*daemons, *counts]) - set(daemons)
    cpu = {pid: table[pid].seconds for pid in ranks_and_children}
    parents = {pid: table[pid].parent for pid in ranks_and_children}
    return ActivitySample(time.monotonic(), counts, cpu, parents)


def progressed(before: ActivitySample, after: ActivitySample) -> bool:
    used = _cpu_used(before, after)
    for pid, counts in after.counts.items():
        earlier = before.counts.get(pid, (0, 0))
        if counts[FINISHED] != earlier[FINISHED]:
            return True
        if counts[POLLED] != earlier[POLLED]:
            used.pop(pid, None)
    if not used:
        return False
    available = _fair_share() * (after.time - before.time)
    return max(used.values()) > _REAL_SHARE * available


def _cpu_used(before: ActivitySample, after: ActivitySample) -> dict[int, float]:
    """Return the seconds of CPU time that each process has used between two samples."""
    used = {pid: seconds - before.cpu.get(pid, 0) for pid, seconds in after.cpu.items()}
    # When a process reaps a child, the kernel adds the child's whole CPU time to the parent's. Take off the
    # part that was used before the first sample.
    for ended in before.cpu.keys() - after.cpu.keys():
        ancestor = ended
        while ancestor in before.parents and ancestor not in used:
            ancestor = before.parents[ancestor]
        if ancestor in used:
            used[ancestor] -= before.cpu[ended]
    return used


def _fair_share() -> float:
    """Estimate the part of a core that a busy process gets now."""
    with open("/proc/loadavg") as file:
        tasks = file.read().split()[3]  # such as "2/345": those that can run, and all
    runnable = int(tasks.partition("/")[0])
    return min(1, len(os.sched_getaffinity(0)) / max(1, runnable))


def _files(sessions: Iterable[str]) -> Iterator[tuple[str, str]]:
    for session in sessions:
        with suppress(OSError):  # the job has just ended, or is another user's
            yield from [(entry.name, entry.path) for entry in os.scandir(session)]
