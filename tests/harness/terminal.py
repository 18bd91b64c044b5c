"""Drives the `mpibed` command through a pseudo-terminal."""

import os
import pty
import select
import subprocess
import termios
import time
from contextlib import contextmanager

from tests.harness.support import MPIBED, PATIENCE


@contextmanager
def at_terminal(directory, *arguments):
    """Yield the harness, its terminal, and a function that types something and waits for an answer."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (31, 97))
    modes = termios.tcgetattr(theirs)

    def converse(typed, answer):
        os.write(ours, typed)
        seen, deadline = b"", time.monotonic() + PATIENCE
        while answer not in seen:
            if select.select([ours], [], [], 0.1)[0]:
                seen += os.read(ours, 4096)
            else:
                assert harness.poll() is None and time.monotonic() < deadline, seen
        return seen

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([*MPIBED, *arguments], cwd=directory, **streams) as harness:
        try:
            yield harness, ours, converse
            assert termios.tcgetattr(theirs) == modes
        finally:
            harness.kill()
            os.close(ours)
            os.close(theirs)
