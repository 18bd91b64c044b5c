"""Searches for a case's regular expression, in a process of its own.

A search cannot be interrupted and holds the interpreter's lock. Here a slow one would stop the other workers
from reading output, and their runs would pass for hangs.
"""

import marshal
import signal
import subprocess
import sys

from mpibed.case import limits
from mpibed.case.invalid import shortened
from mpibed.errors import TestbedError

Span = tuple[int, int]

# The timer counts CPU time, so a busy machine does not trip it, and it works even if the harness has gone.
_SEARCH = """
import marshal, re, signal, sys
pattern, text, seconds = marshal.load(sys.stdin.buffer)
signal.setitimer(signal.ITIMER_PROF, seconds)
print(*match.span() if (match := re.search(pattern, text, re.MULTILINE)) else ())
"""


def search(pattern: str, text: str) -> Span | None:
    """Return where the pattern first matches. `^` and `$` match at every line."""
    done = subprocess.run(
        [sys.executable, "-IS", "-c", _SEARCH],
        input=marshal.dumps((pattern, text, limits.PATTERN_SECONDS)),
        capture_output=True,
        process_group=0,  # Ctrl-C is for the harness to handle
    )
    if done.returncode == -signal.SIGPROF:
        raise TestbedError(
            f"the pattern '{shortened(pattern)}' took more than {limits.PATTERN_SECONDS} s. "
            "Leave out a leading .* and any repeat inside a repeat"
        )
    if done.returncode:
        raise TestbedError(f"the search for '{shortened(pattern)}' ended with status {done.returncode}")
    if not (span := done.stdout.split()):
        return None
    return int(span[0]), int(span[1])
