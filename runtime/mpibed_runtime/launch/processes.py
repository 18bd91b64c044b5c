"""Small operations on this process that mpirun, the daemon and forked ranks share."""

import os
import resource
import signal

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
