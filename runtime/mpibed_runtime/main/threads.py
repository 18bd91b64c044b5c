"""Finds the threads that are outside MPI, but that only another thread of the rank can wake.

`threading` has no way to ask this, so it is read from each thread's innermost frame. A wait with a time
limit does not count, nor does one that has been ended and whose thread has yet to run.
"""

import sys
from collections.abc import Container
from types import FrameType


def count_parked(in_mpi: Container[int]) -> int:
    """Count the threads in `Thread.join`, in `Condition.wait` (as events and queues are) or at the exit."""
    threading = sys.modules.get("threading")
    frames = sys._current_frames()
    return sum(
        _is_parked(frame, frames)
        for thread, frame in frames.items()
        if threading and thread not in in_mpi and frame.f_globals is vars(threading)
    )


def _is_parked(frame: FrameType, alive: Container[int | None]) -> bool:
    import threading

    names = frame.f_locals
    match frame.f_code.co_qualname:
        case "Thread.join" | "Thread._wait_for_tstate_lock":  # the latter before Python 3.13
            return (
                names["timeout"] in (None, -1) and names.get("block", True) and names["self"].ident in alive
            )
        case "Condition.wait":
            return names["timeout"] is None and names.get("waiter") in names["self"]._waiters
        case "_shutdown":
            others = set(threading.enumerate()) - {threading.main_thread()}
            return any(not thread.daemon for thread in others)
    return False
