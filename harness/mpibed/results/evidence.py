"""What one attempt left behind, which is all that the verdict sees.

`Findings` come from the target, and `Evidence` adds what the harness saw. `rank_facts` gives the facts of a
job's ranks in the shape that checks use. A job may give `btl` by sets of peers (`"16-1023"`), which keeps a
large job's facts linear in its size.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from signal import Signals
from typing import Any, BinaryIO, NamedTuple

from mpibed.results.faults import FaultEvent
from mpibed.results.stacks import Stack
from mpibed.support.errors import Skip, TestbedError
from mpibed.support.ranklist import parse_ranks
from mpibed_runtime.public import Job

SCRIPT_NAME = "run.sh"  # as bash's messages name the script
CLOSED_PIPE = 128 + Signals.SIGPIPE  # the status of a command whose reader has gone, as `head` does
CRASHED = -1  # the status of a job that died without saying how

Facts = dict[str, Any]

NULLABLE_FACTS = ("pml", "mtl", "smsc", "nic")

# Results list each peer apart up to this many ranks, and keep the sets beyond it.
_BY_PEER_RANKS = 128


class Site(NamedTuple):
    """A command of the script, as bash named it when it ran."""

    line: int
    command: str

    @classmethod
    def parse(cls, text: str) -> "Site | None":
        line, _, command = text.partition(" ")
        return cls(int(line), command) if line.isdecimal() else None


class Launch(NamedTuple):
    """One MPI job: a launcher's, or a program's that was started with none."""

    site: Site | None  # None if it did not inherit the script's variables, as under `ssh`
    status: int | None  # as a shell gives it; None if it still runs
    started_ranks: bool


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a target can tell of a script's MPI jobs."""

    launches: tuple[Launch, ...] = ()  # oldest first
    job: Job | None = None  # the script's last MPI job
    signals: frozenset[str] = frozenset()  # such as "SIGSEGV", in any rank of any job; not our own kills
    faults: tuple[str, ...] = ()  # failures of the testbed; with any, the outcome is `error`
    aborted: bool = False  # a rank called MPI_Abort, whether or not its message came through
    rank_failed: bool = False  # a rank exited with a failing status, which some releases of Hydra lose
    killed_daemons: frozenset[str] = frozenset()  # nodes where a real release's daemon got SIGKILL
    unmodelled: tuple[str, ...] = ()  # what the runtime refused; with any, the outcome is `skipped`
    lacking: tuple[str, ...] = ()  # what a script asked for and the target lacks; the outcome is `skipped`
    job_hung: bool = False  # a job deadlocked or passed its launcher's time limit, and the script went on
    hang_report: str = ""  # who waits for what, or the ranks' stacks
    # What this target cannot show, so that a check on it is undecided and not false. Each is the dotted
    # path of a fact, with `*` for any key: "smsc", "comms.*.coll".
    unseen: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Evidence(Findings):
    """The target's findings, and what the harness saw of the script itself."""

    exit: int | None  # the script's status; None after a hang
    hang: bool  # a job hung, or the script passed its timeout
    stdout: str
    stderr: str
    cut: frozenset[str] = frozenset()  # "stdout", "stderr": streams of which the text above is only a part
    whole: Mapping[str, BinaryIO] = field(default_factory=dict)  # all of each such stream
    sent: dict[str, dict[str, int]] | None = None  # bytes by node and NIC, where interfaces are real
    timed_out: bool = False  # the script itself passed its timeout, as opposed to `job_hung`
    failed_commands: tuple[tuple[Site, int], ...] = ()  # each with its status, as bash's ERR trap saw them
    missing_commands: tuple[str, ...] = ()
    logs: str = ""  # the ends of the text files that the script wrote, where a failure may be told
    stopped_by_timeout: bool = False  # a command ended with 124, as under `timeout`
    injected: tuple[FaultEvent, ...] = ()  # what came of the script's `fault` commands
    secrets: tuple[str, ...] = ()  # what `--env` passed, which no report may show
    stacks: tuple[Stack, ...] = ()  # of each thread apart: crashes, hangs, and a sanitizer's findings
    missing_stacks: str = ""  # why some rank that crashed or hung has none
    stack_notes: tuple[str, ...] = ()  # for the user: what is missing of stacks or kept files, and why
    has_internal_frames: bool = True  # the target has the functions that are inside a real MPI
    sanitizing: bool = False  # the user asked for a sanitizer

    def with_findings(self, findings: Findings) -> "Evidence":
        """Add what the target found. A run in which any job hung has no exit status."""
        hang = self.hang or findings.job_hung
        report = "\n".join(filter(None, [findings.hang_report, self.hang_report]))
        merged = replace(self, **vars(findings))
        signals = merged.signals | merged._signals_of_singletons()
        return replace(
            merged, exit=None if hang else self.exit, hang=hang, hang_report=report, signals=signals
        )

    def _signals_of_singletons(self) -> set[str]:
        """A singleton has no launcher to see it die. The status that bash saw is 128 plus the signal."""
        crashed = {launch.site for launch in self.launches if launch.status == CRASHED}
        statuses = {status for site, status in self.failed_commands if site in crashed}
        return {each.name for each in Signals if 128 + each in statuses}

    def require_sound(self) -> None:
        """Raise `TestbedError` or `Skip` if the attempt says nothing about the bug, whatever it printed."""
        if lacking := [event.problem for event in self.injected if event.lacking]:
            raise Skip(lacking[0])
        if self.faults:
            raise TestbedError("; ".join(self.faults))
        if self.unmodelled:
            raise Skip(f"the runtime does not model {'; '.join(self.unmodelled)}")
        if self.lacking:
            raise Skip("; ".join(self.lacking))


def rank_facts(job: Job | None) -> dict[int, Facts]:
    """Return the facts by rank, with a value for every fact."""
    blank = dict.fromkeys(("host", "cpus", *NULLABLE_FACTS))
    return {
        rank: {"rank": rank, **blank, "btl": {}, "comms": {}, "windows": [], **facts}
        for rank, facts in sorted(job.ranks.items() if job else ())
    }


def by_peer(btl: dict[str, list[str]]) -> dict[int, list[str]]:
    """Expand sets of peers, such as "16-1023", into one entry for each peer."""
    spread = {peer: names for peers, names in btl.items() for span in parse_ranks(peers) for peer in span}
    return dict(sorted(spread.items()))


def published(job: Job | None) -> list[Facts]:
    """Return the facts as results give them."""
    ranks = list(rank_facts(job).values())
    if len(ranks) <= _BY_PEER_RANKS:
        for facts in ranks:
            facts["btl"] = {str(peer): names for peer, names in by_peer(facts["btl"]).items()}
    return ranks
