"""Records of what a job decided, written as it decides so that they outlive a crash or a hang.

`MPIBED_TRACE` names a directory that all nodes share. Each job has a folder in it, and each process appends
JSON lines to a file of its own there: `<rank>.jsonl`, or for example `mpirun.jsonl`.
A process writes through its `Trace`. `reading` puts the files together again, as one `Job` for each job.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

TRACE_VARIABLE = "MPIBED_TRACE"
SITE_VARIABLE = "MPIBED_SITE"  # set by the harness, to say which part of its script started a job
IN_STEP = "task "  # with a number after it, its value in that task of srun
CUT_SUFFIX = ".cut"  # added to the name of a file that could not be written in full

_to_json = json.JSONEncoder(separators=(",", ":")).encode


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


def add_milestone(environ: Mapping[str, str], host: str) -> None:
    """Count a start or an end of ranks on a node, as one byte of a file.

    A script that runs many short jobs is making progress, even if no sample ever catches one running.
    """
    if directory := environ.get(TRACE_VARIABLE):
        with suppress(OSError), open(os.path.join(directory, f"milestones.{host}"), "ab") as file:
            file.write(b".")


def count_milestones(environ: Mapping[str, str], host: str) -> int:
    with suppress(KeyError, FileNotFoundError):
        return os.path.getsize(os.path.join(environ[TRACE_VARIABLE], f"milestones.{host}"))
    return 0


class Trace:
    """One process's records. Without `MPIBED_TRACE` in `environ`, nothing is kept."""

    def __init__(self, environ: Mapping[str, str], job: str, writer: int | str) -> None:
        directory = environ.get(TRACE_VARIABLE)
        self._path = os.path.join(directory, job, f"{writer}.jsonl") if directory else None
        self._rank = writer if isinstance(writer, int) else None
        self._site = environ.get(SITE_VARIABLE, "")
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
        """Note a refusal, such as "ULFM (MPI.Comm.Revoke)". The run is then a skip."""
        self._write("unmodelled", what)

    def signal(self, rank: int, name: str) -> None:
        """Note that a rank died of a signal that the launcher did not send."""
        self._write("signal", rank, name)

    def began(self, singleton: bool = False) -> None:
        """Note that a job was asked for, even if it is then refused."""
        self._write("began", self._site, singleton)

    def launcher(self, host: str) -> None:
        """Note that this process, on `host`, runs the job from now until `ended`."""
        self._write("launcher", host, os.getpid())

    def ended(self, status: int) -> None:
        self._write("ended", status & 0xFF)

    def slow(self) -> None:
        """Note that the job was still making progress at mpirun's time limit."""
        self._write("slow")

    def hang(self, report: str) -> None:
        self._write("hang", report)

    def fault(self, cause: str) -> None:
        """Note a failure of the testbed, such as a lost daemon. The run is then an error."""
        self._write("fault", cause)

    def _write(self, *record: object) -> None:
        if self._path is None:
            return
        line = _to_json(record).encode() + b"\n"
        try:
            if self._file is None:
                os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
                self._file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            while line:
                written = os.write(self._file, line)
                line = line[written:]
        except OSError:
            # A rename needs no room on a full disk, and tells the reader that records are missing.
            with suppress(OSError):
                os.rename(self._path, self._path + CUT_SUFFIX)
            self._path = None
