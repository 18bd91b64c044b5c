"""What one attempt left behind, which is all that the verdict sees."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from mpibed_runtime.public import Job

SCRIPT_NAME = "run.sh"  # as bash's messages name the script
CRASHED = -1  # the status of a job that died without saying how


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


@dataclass(frozen=True)
class Evidence:
    exit: int | None  # the script's status; None after a hang
    hang: bool  # it deadlocked or passed its timeout
    stdout: str
    stderr: str
    cut: frozenset[str] = frozenset()  # "stdout", "stderr": streams of which the text above is only a part
    whole: Mapping[str, BinaryIO] = field(default_factory=dict)  # all of each such stream
    sent: dict[str, dict[str, int]] | None = None  # bytes by node and NIC, where interfaces are real
    timed_out: bool = False  # it was the script that passed its timeout
    failed_commands: tuple[tuple[Site, int], ...] = ()  # whose status the script did not test
    missing_commands: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()  # what `--env` passed, which no report may show

    # The target fills in the rest.
    launches: tuple[Launch, ...] = ()  # oldest first
    job: Job | None = None  # the script's last MPI job
    signals: frozenset[str] = frozenset()  # such as "SIGSEGV", in any rank of any job; not our own kills
    faults: tuple[str, ...] = ()  # of the testbed; with any, the outcome is `error`
    killed_daemons: frozenset[str] = frozenset()  # nodes where a real release's daemon got SIGKILL
    unmodelled: tuple[str, ...] = ()  # what the runtime refused; with any, the outcome is `skipped`
    hang_report: str = ""  # who waits for what, or the ranks' stacks
    # What this target cannot show, so that a check on it is undecided and not false. Each is the dotted
    # path of a fact, with `*` for any key: "smsc", "comms.*.coll".
    unseen: frozenset[str] = frozenset()
