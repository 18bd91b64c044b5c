"""What mpirun, the daemon and the ranks all need of the system: descriptors, signals, CPU times, commands."""

import os
import resource
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

FORWARDED_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2)
#: Asks a rank where it is. Its default action is to do nothing, so a rank that cannot answer is not harmed.
DESCRIBE_SIGNAL = signal.SIGURG

_SPARE_DESCRIPTORS = 128

DAEMON = "mpibed-daemon"
DVM = "mpibed-dvm"
SRUN = "mpibed-srun"
TASK = "mpibed-task"
#: The socket of the launcher of a task's step. Slurm passes on such a name whatever --export says.
STEP_VARIABLE = "SLURM_MPIBED_SOCKET"
PYTHONS = ("python", "python3")


def open_standard_streams() -> None:
    """Open /dev/null on each standard stream that the caller has closed.

    Otherwise one of our pipes would get that descriptor, and be mistaken for the stream.
    """
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
    os.close(fd)


def close_other_descriptors() -> None:
    """In a forked child, keep only the standard streams."""
    signal.set_wakeup_fd(-1)  # the child's signals must not be written to the pipe of the parent's loop
    highest = max(map(int, os.listdir("/dev/fd")))
    os.closerange(3, highest + 1)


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


def shell_status(status: int) -> int:
    """Give a status that is negative for a signal as a shell does."""
    return 128 - status if status < 0 else status


class Usage(NamedTuple):
    """A process's parent, and the CPU time that it and the children that it has reaped have used."""

    parent: int
    seconds: float


def process_table() -> dict[int, Usage]:
    """Describe every process, by id. The table is empty on a system without Linux's /proc."""
    table = {}
    entries = os.listdir("/proc") if os.path.isdir("/proc/self") else []
    for pid in (int(entry) for entry in entries if entry.isdigit()):
        with suppress(OSError, IndexError):  # the process has just ended
            table[pid] = _usage(pid)
    return table


def _usage(pid: int) -> Usage:
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        # The second field is the command's name in parentheses, and may hold spaces. This list starts at the
        # third field of proc_pid_stat(5).
        fields = file.read().rpartition(b")")[2].split()
    parent, children_user, children_system = int(fields[1]), int(fields[13]), int(fields[14])
    # The file counts in ticks of 10 ms, so the process's own time comes from its CPU clock. Python lacks
    # clock_getcpuclockid(3); this is the id that it returns on Linux.
    cpu_clock = ~pid << 3 | 2
    children_seconds = (children_user + children_system) / os.sysconf("SC_CLK_TCK")
    return Usage(parent, time.clock_gettime(cpu_clock) + children_seconds)


def family(table: dict[int, Usage], roots: Iterable[int]) -> set[int]:
    """Give those of the roots that exist, and all their descendants."""
    members = table.keys() & set(roots)
    while True:
        children = {pid for pid, usage in table.items() if usage.parent in members}
        if children <= members:
            return members
        members |= children


def installed(command: str) -> str:
    """Return the path of a command of the installation that this process was started from.

    `main.install` puts each entry point in `libexec/`, beside the `bin/` that holds the commands.
    """
    libexec = os.path.dirname(os.path.realpath(sys.argv[0]))
    return os.path.join(os.path.dirname(libexec), "bin", command)


def find_executable(name: str, search_path: str) -> str | None:
    """Look a command up as a shell does."""
    candidates = [name] if "/" in name else [os.path.join(each, name) for each in search_path.split(":")]
    for path in candidates:
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    return None
