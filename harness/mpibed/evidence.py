"""What one attempt left behind, which is all that the checks see."""

from dataclasses import dataclass

from mpibed_runtime.public import Job


@dataclass(frozen=True)
class Evidence:
    exit: int | None  # the script's status; None after a hang
    hang: bool  # it deadlocked or passed its timeout
    stdout: str
    stderr: str
    cut: frozenset[str] = frozenset()  # "stdout", "stderr": streams of which only the start was kept
    sent: dict[str, dict[str, int]] | None = None  # bytes by node and NIC, where interfaces are real

    # The target fills in the rest.
    job: Job | None = None  # the script's last MPI job
    signals: frozenset[str] = frozenset()  # such as "SIGSEGV", in any rank of any job; not our own kills
    faults: tuple[str, ...] = ()  # of the testbed; with any, the outcome is `error`
    killed_daemons: frozenset[str] = frozenset()  # nodes where a real release's daemon got SIGKILL
    unmodelled: tuple[str, ...] = ()  # what the runtime refused; with any, the outcome is `skipped`
    hang_report: str = ""  # who waits for what, or the ranks' stacks
    # What this target cannot show, so that a check on it is undecided and not false. Each is the dotted
    # path of a fact, with `*` for any key: "smsc", "comms.*.coll".
    unseen: frozenset[str] = frozenset()
