"""Finds the threads that are outside MPI, but that only another thread of the rank can wake.

`threading` has no way to ask this, so it is read from each thread's innermost frame. A wait with a time
limit does not count, nor does one that has been ended and whose thread has yet to run.
"""

import linecache
import sys
from collections.abc import Container
from types import FrameType


def count_parked(in_mpi: Container[int]) -> int:
    """Count the threads in `Thread.join` or `Condition.wait`, at the exit, or idle in a thread pool."""
    frames = sys._current_frames()
    return sum(_is_parked(frame, frames) for thread, frame in frames.items() if thread not in in_mpi)


def _is_parked(frame: FrameType, alive: Container[int | None]) -> bool:
    match frame.f_globals.get("__name__"), frame.f_code.co_qualname:
        case "threading", "Thread.join" | "Thread._wait_for_tstate_lock":  # the latter before Python 3.13
            names = frame.f_locals
            unlimited = names["timeout"] in (None, -1) and names.get("block", True)
            return unlimited and names["self"].ident in alive
        case "threading", "Condition.wait":  # events, semaphores, queues and futures wait here
            names = frame.f_locals
            return names["timeout"] is None and names.get("waiter") in names["self"]._waiters
        case "threading", "_shutdown":
            import threading

            others = set(threading.enumerate()) - {threading.main_thread()}
            return any(not thread.daemon for thread in others)
        case "concurrent.futures.thread", "_worker":
            # Its queue is written in C and has no frame, so only the line tells that the worker waits there.
            line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
            return "work_queue.get(" in line and frame.f_locals["work_queue"].empty()
    return False
