"""Small operations on processes that mpirun, the daemon and the ranks share."""

import os
import resource
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

FORWARDED_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2)
#: Asks a rank where it is. Its default action is to do nothing, so a rank that cannot answer is not harmed.
DESCRIBE_SIGNAL = signal.SIGURG

_SPARE_DESCRIPTORS = 128


def open_standard_streams() -> None:
    """Stand in for any that the caller closed, lest a pipe of ours take its number."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
    os.close(fd)


def close_other_descriptors() -> None:
    """In a forked child, keep only the standard streams. The parent's loop hears no more of its signals."""
    signal.set_wakeup_fd(-1)
    os.closerange(3, max(map(int, os.listdir("/dev/fd"))) + 1)


def allow_descriptors(count: int) -> bool:
    """Raise the soft limit on open files if that is needed, and say whether there is room for so many."""
    needed = count + _SPARE_DESCRIPTORS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or needed <= soft:
        return True
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
    except (OSError, ValueError):
        return False
    return True


def signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")


class Usage(NamedTuple):
    parent: int
    seconds: float  # of CPU time, with that of the children that it has reaped


def process_table() -> dict[int, Usage]:
    """Describe every process, by id. The table is empty on a system without Linux's /proc."""
    table = {}
    tick = 1 / os.sysconf("SC_CLK_TCK")
    for pid in map(int, filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc/self") else ())):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", 0) as file:
            fields = file.read().rpartition(b")")[2].split()  # from the third of proc_pid_stat(5)
            # The clock of clock_getcpuclockid(3), which is finer than the ticks in the file.
            own = time.clock_gettime(~pid << 3 | 2)
            table[pid] = Usage(int(fields[1]), own + (int(fields[13]) + int(fields[14])) * tick)
    return table


def family(table: dict[int, Usage], roots: Iterable[int]) -> set[int]:
    """Give those of the roots that exist, and all their descendants."""
    members = table.keys() & set(roots)
    while more := {pid for pid, usage in table.items() if usage.parent in members} - members:
        members |= more
    return members
