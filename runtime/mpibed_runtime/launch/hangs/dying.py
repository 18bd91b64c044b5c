"""Tells a rank that SIGTERM has yet to finish from one that defies it.

The harness's preloaded library records a rank's stack as SIGTERM ends it. That is a deadlock's stack, and
on a busy machine a prompt SIGKILL would lose it.
"""

import signal

_TERM = 1 << (signal.SIGTERM - 1)
_RECORDING = _TERM | 1 << 15  # with SIGSTKFLT, which is blocked when all signals are, as in that library


def is_dying(pid: int) -> bool:
    """Whether SIGTERM is about to reach a process, or the library is at work in it."""
    try:
        with open(f"/proc/{pid}/status", errors="replace") as file:
            status = dict(
                line.split(None, 2)[:2] for line in file if line.startswith(("Sig", "Shd", "State"))
            )
    except OSError:
        return False
    pending, blocked = (int(status.get(name, "0"), 16) for name in ("ShdPnd:", "SigBlk:"))
    if status["State:"] in "TtZX":
        return False
    return not blocked & _TERM if pending & _TERM else blocked & _RECORDING == _RECORDING
