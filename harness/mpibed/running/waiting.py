"""Waits for a script, and at its timeout tells a hang from a job that is only slow."""

import threading
import time
from collections.abc import Callable

from mpibed.backends.base import RunningCommand
from mpibed.support.errors import TestbedError

_STOP_POLL_SECONDS = 0.1
_LONGEST_QUIET_SECONDS = 10


class Slow(TestbedError):
    def __init__(self, timeout: float) -> None:
        super().__init__(
            f"the script was still making progress at its timeout of {timeout:g} s, so it does not hang. "
            "Raise `timeout`"
        )


def wait_for_script(
    command: RunningCommand, timeout: float, progressed: Callable[[], bool], stop: threading.Event | None
) -> int | None:
    """Return the script's status, or None if it hangs, or raise `Slow`.

    `progressed` says whether anything has happened since it was last called. A hang is a quiet period of half
    the timeout, or 10 s if that is less. If the job got stuck late, that period runs past the timeout.
    """
    stop = stop or threading.Event()
    quiet = min(timeout / 2, _LONGEST_QUIET_SECONDS)
    if (status := _wait(command, timeout - quiet, stop)) is not None:
        return status
    progressed()
    if (status := _wait(command, quiet, stop)) is not None:
        return status
    if progressed() and (_wait(command, quiet, stop) is not None or progressed()):
        raise Slow(timeout)
    return None


def _wait(command: RunningCommand, seconds: float, stop: threading.Event) -> int | None:
    deadline = time.monotonic() + seconds
    while not stop.is_set():
        left = deadline - time.monotonic()
        status = command.wait(max(0, min(left, _STOP_POLL_SECONDS)))
        if status is not None or left <= 0:
            return status
    raise KeyboardInterrupt
