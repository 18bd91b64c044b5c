"""`mpibed-progress`: prints a token that changes when a rank or singleton of this node has made progress.

Each call compares a sample with that of the call before, which it keeps in the trace directory.
"""

import marshal
import os
import time
from contextlib import suppress

from mpibed_runtime.launch.hangs import activity
from mpibed_runtime.launch.session import sessions, shm_root
from mpibed_runtime.topology.node import this_node
from mpibed_runtime.trace import TRACE_VARIABLE, count_milestones


def main(argv: list[str]) -> int:
    host = this_node(os.environ).name
    path = os.path.join(os.environ.get(TRACE_VARIABLE) or shm_root(os.environ), f"mpibed-progress.{host}")
    steps, before = 0, activity.Sample(time.monotonic(), {}, {}, {})
    with suppress(FileNotFoundError), open(path, "rb") as file:
        steps, *fields = marshal.load(file)
        before = activity.Sample(*fields)
    after = activity.sample(sessions(os.environ))
    steps += activity.progressed(before, after)
    with open(f"{path}.{os.getpid()}", "wb") as new:
        marshal.dump((steps, *after), new)
    os.replace(new.name, path)
    print(f"{count_milestones(os.environ, host)}.{steps}")
    return 0
