"""Tells whether every thread of a rank waits, either in MPI or for another of its threads.

`threading` has no way to ask this, so it is read from each thread's innermost frame. For a thread that C code
started, it is read from the system call that the thread is in.

A thread counts as "parked" only if it cannot go on by itself. So a wait with a time limit does not count.
Nor does a wait whose condition is already met, where the thread has just not been scheduled yet.
"""

import _thread
import os
import sys
from collections.abc import Collection, Container
from types import FrameType

_TASKS = "/proc/self/task"
# The number of the system call `futex` on each architecture.
_FUTEX_CALLS = {"x86_64": "202", "aarch64": "98", "ppc64le": "221"}


def all_threads_wait(in_mpi: Collection[int]) -> bool:
    """`in_mpi` holds the threads that wait in MPI."""
    # Each count can be too low. `_count` leaves out the main thread and those that C code started, and a
    # thread that has just started has no frame yet.
    threads = max(_thread._count() + 1, sum(map(_runs_python, sys._current_frames().values())))
    if len(in_mpi) + count_parked(in_mpi) < threads:
        return False
    tasks = os.listdir(_TASKS) if os.path.isdir(_TASKS) else []
    if len(tasks) <= threads:
        return True
    # Some threads are unknown to Python. There is no telling which they are, so check all but this one.
    return all(_waits_for_a_lock(task) for task in tasks if int(task) != _thread.get_native_id())


def _runs_python(frame: FrameType) -> bool:
    """The main thread of a loaded program keeps the loader's frame while it runs compiled code."""
    return frame.f_globals.get("__name__") != "mpibed_runtime.rank.compiled"


def _waits_for_a_lock(task: str) -> bool:
    """Say whether a thread is in `futex` with no time limit, as the idle workers of OpenBLAS are."""
    try:
        with open(f"{_TASKS}/{task}/syscall") as file:
            number, *arguments = file.read().split()
    except OSError:
        return False
    if number != _FUTEX_CALLS.get(os.uname().machine):
        return False
    timeout_pointer = arguments[3]
    return timeout_pointer == "0x0"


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
            # `notify` takes the waiter off the list, and the thread is then about to wake.
            return names["timeout"] is None and names.get("waiter") in names["self"]._waiters
        case "threading", "_shutdown":  # the main thread has finished, and waits for the others
            import threading

            others = set(threading.enumerate()) - {threading.main_thread()}
            return any(not thread.daemon for thread in others)
        case "concurrent.futures.thread", "_worker":
            # Its queue is written in C and has no frame, so only the line tells that the worker waits there.
            import linecache  # it is slow to import, and most ranks have one thread

            line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
            return "work_queue.get(" in line and frame.f_locals["work_queue"].empty()
    return False
