"""What `Testbed.run` returns."""

from dataclasses import dataclass, field
from typing import Any

from mpibed.results import Observation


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
    ranks: list[Rank] = field(repr=False)  # by rank

    @classmethod
    def of(cls, seen: Observation) -> "Result":
        reported = {facts["rank"]: Rank(**facts) for facts in seen.ranks}
        ranks = [reported.get(rank, Rank(rank)) for rank in range(max(reported, default=-1) + 1)]
        return cls(seen.exit, seen.stdout, seen.stderr, seen.hang, seen.hang_report, seen.signals, ranks)
