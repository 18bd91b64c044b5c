"""A rank's part in explaining hangs: it tells mpirun when it is blocked, and on request where."""

import ctypes
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from typing import Any

from mpibed_runtime.core.memory import python_api
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.launch.processes import DESCRIBE_SIGNAL, FORWARDED_SIGNALS
from mpibed_runtime.pmix.client import Client
from mpibed_runtime.pmix.wire import Message

# Unlike `signal.getsignal`, this sees the handlers of compiled code too.
_handler_of = python_api("PyOS_getsig", ctypes.c_size_t, ctypes.c_int)


class HangWatcher:
    """Reports to `launch.hangs.deadlock`. The progress loop calls it when a wait stays idle."""

    def __init__(self, pmix: Client) -> None:
        self._pmix = pmix
        self._wave = 0  # the number of a probe that has yet to be answered, or 0
        self._answered = False  # whether the last report was the answer to a probe
        pmix.on_notice = self._on_probe
        with suppress(ValueError):  # only the main thread may set a handler
            signal.signal(DESCRIBE_SIGNAL, self._on_asked)

    def only_a_message_can_wake(self) -> bool:
        """Return whether nothing inside this process, or sent to it by the user, could end the wait."""
        from mpibed_runtime.rank.threads import all_threads_wait

        return not _expects_a_signal() and not _has_a_child() and all_threads_wait(PROGRESS.waits)

    def blocked(self) -> None:
        wave, self._wave = self._wave, 0
        self._answered = bool(wave)
        # Reading the stacks is slow, so do it only where this report may prove a deadlock.
        calls = _calls(sys._getframe()) if wave or self._pmix.singleton else None
        self._pmix.notify(("blocked", (PROGRESS.sent, PROGRESS.received), wave, calls))

    def resumed(self) -> None:
        # Only an answer to a probe can make mpirun end the job, so only that must be taken back. If a newer
        # probe has arrived, mpirun has dropped the answer already.
        if self._answered and not self._wave:
            self._pmix.notify(("resumed",))
        self._answered = False

    def _on_probe(self, message: Message) -> None:
        _, self._wave = message

    def _on_asked(self, number: int, frame: FrameType | None) -> None:
        self.describe(frame)

    def describe(self, frame: FrameType | None, return_addresses: Sequence[int] = ()) -> None:
        """Tell mpirun where the rank is. This thread is at `frame`, or else in compiled code."""
        self._pmix.notify(("described", _calls(frame, return_addresses)))


def record_stack() -> None:
    """Have the harness's preloaded library, if it is there, record this thread's stack as a hang."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mpibed_record_hang()


def _expects_a_signal() -> bool:
    """Return whether a timer is set, or the program handles a signal that mpirun may forward to it."""
    handled = any(_handler_of(number) not in (signal.SIG_DFL, signal.SIG_IGN) for number in FORWARDED_SIGNALS)
    seconds_to_alarm, _ = signal.getitimer(signal.ITIMER_REAL)
    return handled or seconds_to_alarm > 0


def _has_a_child() -> bool:
    """Return whether this process has a child, which might wake it with a signal or kill it."""
    if not hasattr(os, "waitid"):  # macOS has it from Python 3.13
        return False
    try:
        # With WNOWAIT this only looks: a child that has ended is left for the program to reap.
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _calls(frame: FrameType | None, return_addresses: Sequence[int] = ()) -> list[tuple[Any, ...]]:
    from mpibed_runtime.rank.stacks import describe_threads

    return [call.plain() for call in describe_threads(frame, return_addresses)]
