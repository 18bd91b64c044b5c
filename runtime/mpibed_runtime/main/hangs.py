"""The two commands by which the harness looks into the jobs on a node, when a run nears its time limit."""

import marshal
import os
import time
from contextlib import suppress

from mpibed_runtime.launch.hangs import activity
from mpibed_runtime.launch.hangs.inspection import ask_all
from mpibed_runtime.launch.session import sessions, shm_root
from mpibed_runtime.topology.node import this_node
from mpibed_runtime.trace import TRACE_VARIABLE, count_milestones


def progress(argv: list[str]) -> int:
    """`mpibed-progress`: print a token that changes when a rank or singleton of this node has made progress.

    Each call compares a new sample with that of the call before, which it keeps in the trace directory.
    """
    host = this_node(os.environ).name
    directory = os.environ.get(TRACE_VARIABLE) or shm_root(os.environ)
    path = os.path.join(directory, f"mpibed-progress.{host}")
    times_progressed = 0
    before = activity.ActivitySample(time.monotonic(), {}, {}, {})
    with suppress(FileNotFoundError), open(path, "rb") as file:
        times_progressed, *fields = marshal.load(file)
        before = activity.ActivitySample(*fields)
    after = activity.sample(sessions(os.environ))
    if activity.progressed(before, after):
        times_progressed += 1
    # Write and then rename, so that a call at the same time never reads half a file.
    with open(f"{path}.{os.getpid()}", "wb") as new:
        marshal.dump((times_progressed, *after), new)
    os.replace(new.name, path)
    print(f"{count_milestones(os.environ, host)}.{times_progressed}")
    return 0


def show_ranks(argv: list[str]) -> int:
    """`mpibed-show-ranks`: have each mpirun on this node print and record where its ranks are."""
    ask_all(os.environ)
    return 0
