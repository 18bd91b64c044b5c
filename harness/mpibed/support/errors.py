"""The ways in which a command ends early, and the exit code of each.

A message says what happened, where, and what to do. The command line prints it with no traceback.
"""

import difflib
from collections.abc import Iterable
from enum import IntEnum

from mpibed.support.text import shortened

Keys = tuple[str | int, ...]


class ExitCode(IntEnum):
    OK = 0
    NOT_AS_PREDICTED = 1
    USAGE = 2
    TESTBED = 3
    NOTHING_RAN = 5
    INTERRUPTED = 130


class MpibedError(Exception):
    """A failure whose message is all that the user needs to see."""

    exit_code: ExitCode


class UsageError(MpibedError):
    """An invalid case, target or option."""

    exit_code = ExitCode.USAGE


class Invalid(UsageError):
    """A fault in a case or a cluster, located by its keys. Loading adds the file and the line.

    In a value of many lines, `culprit` is the text of the one that is wrong.
    """

    def __init__(self, keys: Keys, message: str, culprit: str = "") -> None:
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{shortened(key)}" for key in keys)
        super().__init__(f"{where[1:]}: {message}" if keys else message)
        self.keys, self.culprit = keys, culprit


class TestbedError(MpibedError):
    """The testbed failed, so the run says nothing about the bug: its outcome is `error`."""

    __test__ = False  # pytest would take the name for a test class
    exit_code = ExitCode.TESTBED


class Skip(MpibedError):
    """The case cannot run here: its outcome is `skipped`, and the message is the reason."""

    exit_code = ExitCode.NOTHING_RAN


def offer(wrong: str, choices: Iterable[str]) -> str:
    """Return the end of a message about a wrong name: the likely spelling, and the valid choices."""
    names = list(choices)
    close = difflib.get_close_matches(wrong[:100], names, n=1)
    guess = f"did you mean '{close[0]}'? " if close else ""
    return f"{guess}Valid choices: {', '.join(names)}"
