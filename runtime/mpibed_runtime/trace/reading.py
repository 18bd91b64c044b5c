"""Reads a trace directory back, as one `Job` for each job."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from mpibed_runtime.trace import CUT_SUFFIX, Bid, Decision


@dataclass
class Job:
    """All that one job recorded. Decisions under the rank None are the launcher's."""

    ranks: dict[int, dict[str, Any]] = field(default_factory=dict)
    decisions: dict[int | None, list[Decision]] = field(default_factory=dict)
    variables: dict[str, tuple[str, str]] = field(default_factory=dict)  # name -> value, source
    unmodelled: list[str] = field(default_factory=list)
    signals: dict[int, str] = field(default_factory=dict)
    hang: str | None = None
    faults: list[str] = field(default_factory=list)
    launcher: tuple[str, int] | None = None  # the host and id of its mpirun or singleton, until it ends
    status: int | None = None  # mpirun's exit status. A singleton's is 0 if it finalized and did not fail
    singleton: bool = False
    site: str = ""  # the value of MPIBED_SITE when it started
    slow: bool = False  # it was still making progress at mpirun's own time limit


def read_jobs(directory: str | os.PathLike[str]) -> list[Job]:
    """Read every job of a trace directory, oldest first."""
    folders = sorted(entry.path for entry in os.scandir(directory) if entry.is_dir())
    return [_read_job(folder) for folder in folders]


def _read_job(folder: str) -> Job:
    job = Job()
    # The ranks' files, whose names are numbers, come last. So a fact that a rank has recorded about itself
    # replaces what the launcher recorded about it.
    for name in sorted(os.listdir(folder), key=lambda name: (name[0].isdigit(), name)):
        if name.endswith(CUT_SUFFIX):
            job.faults.append("the job could not write its records; check that the disk is not full")
        elif name.endswith(".jsonl"):
            with open(os.path.join(folder, name), "rb") as file:
                # A process that was killed in the middle of a write leaves an unfinished line.
                for line in file.read().split(b"\n")[:-1]:
                    _apply(job, json.loads(line))
    job.ranks = dict(sorted(job.ranks.items()))
    return job


def _apply(job: Job, record: list[Any]) -> None:
    match record:
        case ["fact", rank, keys, value]:
            _set_fact(job.ranks.setdefault(rank, {"rank": rank}), keys, value)
        case ["decision", rank, framework, subject, bids, chosen, reason]:
            decision = Decision(framework, subject, [Bid(*bid) for bid in bids], chosen, reason)
            job.decisions.setdefault(rank, []).append(decision)
        case ["variable", name, value, source]:
            job.variables[name] = (value, source)
        case ["unmodelled", what] if what not in job.unmodelled:
            job.unmodelled.append(what)
        case ["signal", rank, name]:
            job.signals[rank] = name
        case ["launcher", host, pid]:
            job.launcher = (host, pid)
        case ["began", site, singleton]:
            job.site, job.singleton = site, singleton
        case ["ended", status]:
            job.status, job.launcher = status, None
        case ["slow"]:
            job.slow = True
        case ["hang", report]:
            job.hang = report
        case ["fault", cause]:
            job.faults.append(cause)


def _set_fact(facts: Any, keys: list[str | int], value: object) -> None:
    """Store a value in nested containers. A text key is for a dict, and a number is an index of a list."""
    key, *rest = keys
    if rest:
        empty: object = [] if isinstance(rest[0], int) else {}
        _set_fact(facts.setdefault(key, empty), rest, value)
    elif isinstance(key, int):
        facts[key : key + 1] = [value]  # replaces the item, or appends it if the list is too short
    else:
        facts[key] = value
