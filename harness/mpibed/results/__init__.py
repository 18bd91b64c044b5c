"""What runs leave behind.

This module has `Observation` and `Run`, the plain data that `--json` writes and from which alone reports are
made, and `Result`, which Python users get. `evidence` has the fuller record of one attempt that the verdict
sees. `merging` joins results files, and `budget` bounds their size.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from mpibed.results.faults import FaultEvent
from mpibed.results.stacks import Stack
from mpibed.support import limits
from mpibed.support.errors import ExitCode, Skip, TestbedError, UsageError
from mpibed.support.families import FamilyName

FORMAT = 1
_CHUNK_BYTES = limits.MIB

Prediction = Literal["fixed", "reproduced"]
Outcome = Literal["fixed", "reproduced", "unexpected", "skipped", "error"]
TargetKind = Literal["real", "python"]
Status = Literal["pass", "fail", "skip", "error"]


class CheckResult(Struct):
    key: str  # such as "stdout.contains" or "ranks.2-3.host"
    expected: str
    observed: str
    holds: bool | None  # None where the target or the back end cannot show it


class Bid(Struct):
    component: str
    priority: int | None
    reason: str


class Decision(Struct):
    """A selection that some ranks made alike; no ranks means the launcher."""

    ranks: list[int]
    framework: str
    subject: str
    bids: list[Bid]
    chosen: list[str]
    reason: str


class Variable(Struct):
    value: str
    source: str


class CoreLayout(Struct):
    package: int
    numa: int
    cpus: list[int]


class NicLayout(Struct):
    name: str
    kind: str
    address: str
    numa_nodes: list[int]
    sent: int | None = None  # bytes, where interfaces are real


class NodeLayout(Struct):
    name: str
    cores: list[CoreLayout]
    nics: list[NicLayout]


class Build(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Exactly which real MPI ran."""

    id: str  # a digest; it differs between any two builds, and changes when one is rebuilt in place
    family: FamilyName
    version: str
    packages: tuple[str, ...] = ()  # from conda-forge, each as NAME=VERSION=BUILD
    image: str | None = None  # the image's id
    prefix: str | None = None  # on the host, or in the image
    commit: str | None = None  # as the build itself reports it


class Observation(Struct, kw_only=True):
    """What happened, with no verdict: all that `exec` records."""

    case: str
    target: str
    backend: str | None = None
    target_kind: TargetKind | None = None
    family: FamilyName | None = None  # of a real target
    build: Build | None = None
    exit: int | None = None
    hang: bool = False
    attempts: int = 0
    seconds: float = 0
    stdout: str = ""
    stderr: str = ""
    ranks: list[dict[str, Any]] = []
    cut: list[str] = []
    signals: list[str] = []
    hang_report: str = ""
    stacks: list[Stack] = []
    stack_notes: list[str] = []  # why a stack or its lines are missing, and how to get them
    unseen: list[str] = []
    decisions: list[Decision] = []  # each rank's own are in the order in which it made them
    variables: dict[str, Variable] = {}
    layout: list[NodeLayout] = []
    faults: list[FaultEvent] = []  # the time line of the script's `fault` commands
    environment: dict[str, str] = {}  # what the harness set on the first node


class Run(Observation, kw_only=True):
    """One case on one target. After several attempts, the details are those of the one that decided."""

    predicted: Prediction | None
    outcome: Outcome
    status: Status
    reason: str | None = None
    title: str = ""
    issue: str | None = None
    script: str = ""
    rerun: str = ""
    matrix: dict[str, str] = {}  # its combination, in a sweep
    reproductions: int = 0  # among the attempts
    unexpected: int = 0  # likewise
    interval: tuple[float, float] | None = None  # 95%, for the rate of reproductions; only with --repeat
    seed: int | None = None
    kept: str | None = None  # its folder under --keep
    symptom: list[CheckResult] = []
    expect: list[CheckResult] = []

    def __post_init__(self) -> None:
        counts = (self.reproductions, self.unexpected)
        if self.interval and not (min(counts) >= 0 and max(sum(counts), 1) <= self.attempts <= limits.REPEAT):
            raise ValueError(f"the counts of {self.case} do not fit its {self.attempts} attempts")

    @property
    def troubled(self) -> bool:
        """Whether it needs the user's attention."""
        return self.status in ("fail", "error")

    def require_judgement(self) -> None:
        """End the command if the run was skipped or an error, and so says nothing about the bug."""
        if self.outcome in ("skipped", "error"):
            failure = Skip if self.outcome == "skipped" else TestbedError
            raise failure(f"{self.target}: {self.reason}")


class Shard(Struct):
    """The part of a plan that `--shard INDEX/COUNT` selects."""

    index: Annotated[int, Meta(ge=1)]
    count: int
    plan: str  # a digest that all parts of one plan share

    def __post_init__(self) -> None:
        if self.index > self.count:
            raise ValueError(f"there is no shard {self.index}/{self.count}")


class Results(Struct, kw_only=True, omit_defaults=True):
    """What one command ran, or what `mpibed report` merged."""

    interrupted: bool = False
    shards: list[Shard] = []
    shard_faults: list[str] = []  # what merging found missing, repeated or mismatched
    runs: list[Run]


class _Header(Struct):
    format: int


def to_json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False)


def encode(results: Results | Sequence[Observation]) -> str:
    fields = msgspec.to_builtins(results if isinstance(results, Results) else {"runs": results})
    return json.dumps({"format": FORMAT, **fields}, ensure_ascii=False) + "\n"


def read_results(path: Path) -> Results:
    """Read a file from `mpibed run --json`."""
    try:
        data = _read(path)
        found = msgspec.json.decode(data, type=_Header).format
        if found != FORMAT:
            raise UsageError(f"{path} has format {found}, and this mpibed reads format {FORMAT}")
        return msgspec.json.decode(data, type=Results)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{path} is not a file from `mpibed run --json`: {error}") from None


def _read(path: Path) -> bytearray:
    data = bytearray()
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe or a device
        while max(size, len(data)) <= limits.RESULTS_BYTES:
            chunk = file.read(_CHUNK_BYTES)
            data += chunk
            # Stop early at what cannot be a JSON object, such as /dev/zero. The decoder then says so.
            may_be_json = b"\0" not in chunk and data[:_CHUNK_BYTES].lstrip().startswith(b"{")
            if not chunk or not may_be_json:
                return data
    raise UsageError(
        f"{path} is larger than the limit of {limits.RESULTS_BYTES // limits.MIB:,} MiB for results. "
        "Give a file from `mpibed run --json`"
    )


def exit_code(runs: Iterable[Run], fail_on_skip: bool = False) -> ExitCode:
    counts = Counter(run.status for run in runs)
    if counts["error"]:
        return ExitCode.TESTBED
    if counts["fail"] or (fail_on_skip and counts["skip"]):
        return ExitCode.NOT_AS_PREDICTED
    return ExitCode.OK if counts["pass"] else ExitCode.NOTHING_RAN


@dataclass(frozen=True)
class Rank:
    """The facts of one rank. One that is None or empty was not seen, as where selection never ran."""

    rank: int
    host: str | None = None
    cpus: list[int] | None = None
    pml: str | None = None
    mtl: str | None = None
    smsc: str | None = None
    nic: str | None = None
    btl: dict[str, list[str]] = field(default_factory=dict)
    comms: dict[str, dict[str, Any]] = field(default_factory=dict)
    windows: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    """How a script ended, what it printed, and the ranks of its last MPI job."""

    exit: int | None  # None after a hang
    stdout: str
    stderr: str
    hang: bool
    hang_report: str
    signals: list[str]  # such as "SIGSEGV", that ended a rank of any job
    stacks: list[Stack] = field(repr=False)  # of the ranks that crashed or hung
    ranks: list[Rank] = field(repr=False)  # by rank
    faults: list[FaultEvent] = field(repr=False)  # what came of each `fault` command

    @classmethod
    def of(cls, seen: Observation) -> "Result":
        reported = {facts["rank"]: Rank(**facts) for facts in seen.ranks}
        ranks = [reported.get(rank, Rank(rank)) for rank in range(max(reported, default=-1) + 1)]
        ending = (seen.hang, seen.hang_report, seen.signals, seen.stacks)
        return cls(seen.exit, seen.stdout, seen.stderr, *ending, ranks, seen.faults)
