"""The record of a run, and the file that `--json` writes. Reports are made from these alone."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from mpibed.errors import ExitCode, Skip, TestbedError, UsageError

FORMAT = 1

Prediction = Literal["fixed", "reproduced"]
Outcome = Literal["fixed", "reproduced", "unexpected", "skipped", "error"]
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


class Observation(Struct, kw_only=True):
    """What happened, with no verdict: all that `exec` records."""

    case: str
    target: str
    backend: str | None = None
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
    unseen: list[str] = []
    decisions: list[Decision] = []  # each rank's own are in the order in which it made them
    variables: dict[str, Variable] = {}
    layout: list[NodeLayout] = []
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
    symptom: list[CheckResult] = []
    expect: list[CheckResult] = []

    @property
    def troubled(self) -> bool:
        """Whether it needs the user's attention."""
        return self.status in ("fail", "error")

    def require_judgement(self) -> None:
        """End the command if the run was skipped or an error, and so says nothing about the bug."""
        if self.outcome in ("skipped", "error"):
            raise (Skip if self.outcome == "skipped" else TestbedError)(f"{self.target}: {self.reason}")


class _Header(Struct):
    format: int


class _Results(_Header):
    runs: list[Run]
    interrupted: bool = False


def encode(runs: Sequence[Observation], interrupted: bool = False) -> str:
    extra = {"interrupted": True} if interrupted else {}
    results = msgspec.to_builtins({"format": FORMAT, **extra, "runs": runs})
    return json.dumps(results, ensure_ascii=False) + "\n"


def read_results(path: Path) -> tuple[list[Run], bool]:
    """Return the runs in a file from `mpibed run --json`, and whether that command was interrupted."""
    try:
        data = path.read_bytes()
        found = msgspec.json.decode(data, type=_Header).format
        if found != FORMAT:
            raise UsageError(f"{path} has format {found}, and this mpibed reads format {FORMAT}")
        results = msgspec.json.decode(data, type=_Results)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{path} is not a file from `mpibed run --json`: {error}") from None
    return results.runs, results.interrupted


def exit_code(runs: Iterable[Run], fail_on_skip: bool = False) -> ExitCode:
    counts = Counter(run.status for run in runs)
    if counts["error"]:
        return ExitCode.TESTBED
    if counts["fail"] or (fail_on_skip and counts["skip"]):
        return ExitCode.NOT_AS_PREDICTED
    return ExitCode.OK if counts["pass"] else ExitCode.NOTHING_RAN
