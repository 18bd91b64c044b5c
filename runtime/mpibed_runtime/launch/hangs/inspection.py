"""Lets another process of the same user ask every mpirun on a node where its ranks are.

Each mpirun, and each singleton, has a named pipe. A byte in it is the request, and the pipe's closing is the
answer. Nothing is sent to a process id, so a leftover pipe can harm nobody.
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
    path = os.path.join(directory, _PIPE)
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR)


def ask_all(environ: Mapping[str, str]) -> None:
    """Make the request of each mpirun, and wait until each has answered."""
    deadline = time.monotonic() + _SECONDS_TO_ANSWER
    pipes = []
    for session in sessions(environ):
        with suppress(OSError):
            pipe = os.open(os.path.join(session, _PIPE), os.O_WRONLY | os.O_NONBLOCK)
            os.write(pipe, b"?")
            pipes.append(pipe)
    for pipe in pipes:
        closed = select.poll()
        closed.register(pipe, 0)  # the reader's going is reported without being asked for
        closed.poll(max(0, deadline - time.monotonic()) * 1000)
