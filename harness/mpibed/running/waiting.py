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


class ScriptWait:
    """The wait for one script.

    `progressed` says whether anything has happened since it was last called.

    `own_limit` is the time that the script itself allows a job, with the command `timeout`. Such a job may be
    ended at any moment, so progress is then sampled all along.
    """

    def __init__(
        self,
        command: RunningCommand,
        progressed: Callable[[], bool],
        own_limit: float | None,
        stop: threading.Event | None,
    ) -> None:
        self._command = command
        self._progressed = progressed
        self._own_quiet = min(own_limit / 4, _LONGEST_QUIET_SECONDS) if own_limit else None
        self._stop = stop or threading.Event()
        self._sampled_at = self._progress_at = time.monotonic()
        self._longest_quiet = 0.0

    def status(self, timeout: float) -> int | None:
        """Return the script's status, or None if it hangs, or raise `Slow`.

        A hang is a quiet period of half the timeout, or 10 s if that is less. If the job got stuck late, that
        period runs past the timeout.
        """
        quiet = min(timeout / 2, _LONGEST_QUIET_SECONDS)
        if (status := self._wait(timeout - quiet)) is not None:
            return status
        since = self._sample()
        if (status := self._wait(quiet)) is not None:
            return status
        at_timeout = self._sample()
        if self._progress_at <= since:  # nothing happened in the last period before the timeout
            return None
        # Something did, but the job may have got stuck since. One more period tells.
        ended = self._wait(quiet) is not None
        self._sample()
        if ended or self._progress_at > at_timeout:
            raise Slow(timeout)
        return None

    @property
    def never_stalled(self) -> bool:
        """Whether the script has a limit of its own, and was never quiet for long enough to count as hung."""
        return self._own_quiet is not None and self._longest_quiet < self._own_quiet

    def _sample(self) -> float:
        """Note whether there has been progress, and return the time."""
        progressed = self._progressed()
        self._sampled_at = time.monotonic()
        if progressed:
            self._progress_at = self._sampled_at
        self._longest_quiet = max(self._longest_quiet, self._sampled_at - self._progress_at)
        return self._sampled_at

    def _wait(self, seconds: float) -> int | None:
        deadline = time.monotonic() + seconds
        while not self._stop.is_set():
            left = deadline - time.monotonic()
            status = self._command.wait(max(0, min(left, _STOP_POLL_SECONDS)))
            if status is not None or left <= 0:
                return status
            if self._own_quiet and time.monotonic() - self._sampled_at > self._own_quiet / 2:
                self._sample()
        raise KeyboardInterrupt
