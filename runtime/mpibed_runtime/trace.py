"""Records of what a job decided, written as it decides so that they outlive a crash or a hang.

`MPIBED_TRACE` names a directory that all nodes share. Each job has a folder in it, and each process appends
JSON lines to a file of its own there: `<rank>.jsonl`, or for example `mpirun.jsonl`.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

TRACE_VARIABLE = "MPIBED_TRACE"
_CUT = ".cut"


class Bid(NamedTuple):
    """A candidate's answer in a selection. `priority` is None if it declined or was not asked."""

    component: str
    priority: int | None
    reason: str


class Decision(NamedTuple):
    """One selection. `subject` is what it was for: "" (the process), "world", "window 0", "peers 2-3".

    `chosen` holds the winner, or for coll and btl every component in use, in enable order.
    """

    framework: str
    subject: str
    bids: list[Bid]
    chosen: list[str]
    reason: str = ""


def new_job_name() -> str:
    """Name a job's folder, such that folders sort in the order in which their jobs began."""
    return f"{time.time_ns():020}-{os.getpid()}"


class Trace:
    """One process's records. Without `MPIBED_TRACE` in `environ`, nothing is kept."""

    def __init__(self, environ: Mapping[str, str], job: str, writer: int | str) -> None:
        directory = environ.get(TRACE_VARIABLE)
        self._path = os.path.join(directory, job, f"{writer}.jsonl") if directory else None
        self._rank = writer if isinstance(writer, int) else None
        self._file: int | None = None

    def fact(self, path: str | Sequence[str | int], value: object, rank: int | None = None) -> None:
        """Set a fact of this rank, or of `rank`: `"pml"`, `("comms", "world")`, `("windows", 0)`."""
        keys = [path] if isinstance(path, str) else path
        self._write("fact", self._rank if rank is None else rank, keys, value)

    def decision(
        self, framework: str, subject: str, bids: Iterable[Bid], chosen: Iterable[str], reason: str = ""
    ) -> None:
        self._write("decision", self._rank, framework, subject, list(bids), list(chosen), reason)

    def variable(self, name: str, value: str, source: str) -> None:
        self._write("variable", name, value, source)

    def unmodelled(self, what: str) -> None:
        """Note a refusal, such as "MPI-IO (MPI.File.Open)". The run is then a skip."""
        self._write("unmodelled", what)

    def signal(self, rank: int, name: str) -> None:
        """Note that a rank died of a signal that the launcher did not send."""
        self._write("signal", rank, name)

    def hang(self, picture: str) -> None:
        self._write("hang", picture)

    def fault(self, cause: str) -> None:
        """Note a failure of the testbed, such as a lost daemon. The run is then an error."""
        self._write("fault", cause)

    def _write(self, *record: object) -> None:
        if self._path is None:
            return
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        try:
            if self._file is None:
                os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
                self._file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            while line:
                line = line[os.write(self._file, line) :]
        except OSError:
            # A rename needs no room on a full disk, and tells the reader that records are missing.
            with suppress(OSError):
                os.rename(self._path, self._path + _CUT)
            self._path = None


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


def read_jobs(directory: str | os.PathLike[str]) -> list[Job]:
    """Read every job of a trace directory, oldest first."""
    folders = sorted(entry.path for entry in os.scandir(directory) if entry.is_dir())
    return [_read_job(folder) for folder in folders]


def _read_job(folder: str) -> Job:
    job = Job()
    # The launcher's files come first, so that what a rank says of itself is the last word.
    for name in sorted(os.listdir(folder), key=lambda name: (name[0].isdigit(), name)):
        if name.endswith(_CUT):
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
        case ["hang", picture]:
            job.hang = picture
        case ["fault", cause]:
            job.faults.append(cause)


def _set_fact(facts: Any, keys: list[str | int], value: object) -> None:
    key, *rest = keys
    if rest:
        _set_fact(facts.setdefault(key, [] if isinstance(rest[0], int) else {}), rest, value)
    elif isinstance(key, int):
        facts[key : key + 1] = [value]
    else:
        facts[key] = value
