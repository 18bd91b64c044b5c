"""The ways in which a job ends early, each with mpirun's exit status and message."""

import signal
from typing import NamedTuple

from .processes import shell_status, signal_name

DEADLOCK_STATUS = 110


class Ending(NamedTuple):
    """Why a job ends: mpirun's exit status and message.

    The other ranks get `patience` seconds to print their last output. The wait ends early if all are blocked.
    """

    status: int
    text: str
    patience: float = 0


def signalled(rank: int, pid: int, host: str, number: int) -> Ending:
    return Ending(
        128 + number,
        f"mpirun noticed that process rank {rank} with PID {pid} on node {host} "
        f"exited on signal {number} ({signal.strsignal(number)}).",
        patience=0.25,
    )


def nonzero(rank: int, host: str, status: int) -> Ending:
    return Ending(
        status,
        f"A process exited with non-zero status, which ends the job. The first was:\n\n"
        f"  Rank:      {rank}\n  Node:      {host}\n  Exit code: {status}",
        patience=1,
    )


def raised(rank: int, host: str) -> Ending:
    text = f"Rank {rank} on node {host} died of an uncaught exception, which ends the job."
    return Ending(1, f"{text}\nIts traceback is above.", patience=2)


def improper(rank: int, host: str, missing: str) -> Ending:
    return Ending(
        1,
        f"The job has ended due to process rank {rank} on node {host} exiting improperly:\n"
        f"it exited without calling {missing}. Once one rank calls MPI_Init, every rank must\n"
        "call both MPI_Init and MPI_Finalize.",
        patience=1,
    )


def aborted(rank: int, status: int, reason: str) -> Ending:
    """A `reason` means that the runtime gave up. Without one, the program called MPI_Abort."""
    if reason:
        return Ending(status & 0xFF, reason, patience=1)
    text = (
        f"MPI_ABORT was invoked on rank {rank} with errorcode {status}.\nThis ends every process of the job."
    )
    return Ending(status & 0xFF, text, patience=0.25)


def timed_out(seconds: int, status: int) -> Ending:
    return Ending(
        status,
        f"The time limit for job execution has been reached, so the job was ended.\n\n"
        f"  Timeout: {seconds} seconds\n\nThe limit is set by --timeout or MPIEXEC_TIMEOUT.",
    )


def interrupted(number: int) -> Ending:
    return Ending(1, f"mpirun received {signal_name(number)}, and has ended the job.")


def no_daemon(host: str, status: int) -> Ending:
    """`status` is the launch agent's, and is negative for a signal."""
    return Ending(
        shell_status(status) or 1,  # the job has failed even if the agent saw no failure
        "mpirun was unable to reliably start one or more daemons: a daemon failed to report back.\n\n"
        f"  Remote host:  {host}\n  Launch agent: {how_it_ended(status)}\n\n"
        "Check that the host exists, and that the agent runs a command there and passes on its\n"
        "standard input and output.",
    )


def fault(cause: str) -> Ending:
    """End for a failure of the testbed, which is not the program's doing."""
    return Ending(1, f"The job was ended: {cause}.")


def how_it_ended(status: int) -> str:
    return f"killed by {signal_name(-status)}" if status < 0 else f"exit status {status}"
