"""Finds a node's ranks among its processes, whichever launcher started them."""

from __future__ import annotations

import os
import re
import signal
from contextlib import suppress

from .wire import Message

_VARIABLES = (b"OMPI_COMM_WORLD_RANK", b"PMIX_RANK", b"PMI_RANK")
# /proc shows the environment that a process had at `exec`. So a rank that the runtime forks maps a file in
# memory, with this name and then its rank.
_MARK = re.compile(rb"/memfd:mpibed-rank (\d+)")
_PARENT, _STARTED = 1, 19  # among the fields of /proc/PID/stat that follow the name


def running() -> list[Message]:
    """List the processes that belong to a rank. A `task` of Slurm may be one, or only a daemon."""
    found = []
    for pid, fields in _processes().items():
        with suppress(OSError, ValueError):
            if identity := _identity(pid):
                found.append({"pid": pid, "started": int(fields[_STARTED]), **identity})
    return found


def kill_with_descendants(pid: int) -> None:
    parents = {child: int(fields[_PARENT]) for child, fields in _processes().items()}
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    for member in family:
        with suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)


def _processes() -> dict[int, list[bytes]]:
    fields = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:
            fields[int(name)] = file.read().rpartition(b")")[2].split()
    return {pid: each for pid, each in fields.items() if each and pid != 1}


def _identity(pid: int) -> Message | None:
    with open(f"/proc/{pid}/maps", "rb") as file:
        if mark := _MARK.search(file.read()):
            return {"rank": int(mark[1]), "task": False}
    with open(f"/proc/{pid}/environ", "rb") as file:
        variables = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0"))
    if b"MPIBED_TASK_STARTER" in variables:  # the rank is its child, whose end it must live to report
        return None
    for variable in _VARIABLES:
        if variable in variables:
            return {"rank": int(variables[variable]), "task": False}
    if b"SLURM_STEP_ID" in variables and b"SLURM_PROCID" in variables:
        return {"rank": int(variables[b"SLURM_PROCID"]), "task": True}
    return None
