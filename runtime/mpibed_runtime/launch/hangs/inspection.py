"""Lets another process of the same user ask every mpirun on a node where its ranks are.

Each mpirun, and each singleton, has a named pipe in its job's directory. The asker writes a byte to it. The
owner prints and records its report, and then closes the pipe to show that it is done.

A signal would be simpler, but it needs a process id, which another process may have once the job is gone.
"""

import os
import select
import time
from collections.abc import Mapping
from contextlib import suppress

from mpibed_runtime.launch.session import sessions

_PIPE = "show-ranks"
_SECONDS_TO_ANSWER = 3


def open_requests(directory: str) -> int:
    """Make the pipe, and return the descriptor on which a request arrives."""
    path = os.path.join(directory, _PIPE)
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR)  # opening it only to read would wait for a writer


def ask_all(environ: Mapping[str, str]) -> None:
    """Make the request of each mpirun, and wait until each has answered."""
    deadline = time.monotonic() + _SECONDS_TO_ANSWER
    pipes = []
    for session in sessions(environ):
        with suppress(OSError):  # a daemon's directory has no pipe, and an ended job's has no reader
            pipe = os.open(os.path.join(session, _PIPE), os.O_WRONLY | os.O_NONBLOCK)
            os.write(pipe, b"?")
            pipes.append(pipe)
    for pipe in pipes:
        closed = select.poll()
        closed.register(pipe, 0)  # poll always reports that the reader has closed, even with no events set
        closed.poll(max(0, deadline - time.monotonic()) * 1000)
