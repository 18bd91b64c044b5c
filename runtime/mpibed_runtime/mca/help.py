"""Messages for the user: help messages between rules of dashes, and verbose lines."""

import os
from collections.abc import Callable
from contextlib import suppress

_RULE = "-" * 74


def framed(text: str) -> str:
    return f"{_RULE}\n{text.strip()}\n{_RULE}\n"


class HelpError(Exception):
    """A failure that the user can fix. The entry point shows `text` and exits with `status`.

    There is no traceback. `topic` names the message, as the topics of Open MPI's help files do.
    """

    def __init__(self, topic: str, text: str, status: int = 1) -> None:
        super().__init__(text)
        self.topic = topic
        self.text = text
        self.status = status


class Console:
    """One process's standard error.

    With `forward`, help messages go to `forward(topic, text)` and are not printed. A rank uses this to send
    them to mpirun, which shows each topic once for the whole job.
    """

    def __init__(self, host: str, forward: Callable[[str, str], None] | None = None) -> None:
        self.host = host
        self.forward = forward
        self._shown: set[tuple[str, str]] = set()

    def line(self, text: str) -> None:
        _write(f"[{self.host}:{os.getpid():05}] {text}\n")

    def show_help(self, topic: str, text: str) -> None:
        if (topic, text) in self._shown:
            return
        self._shown.add((topic, text))
        if self.forward:
            self.forward(topic, text)
        else:
            _write(framed(text))


def _write(text: str) -> None:
    # Like a C library, this bypasses sys.stderr, which the program may have replaced or closed.
    with suppress(OSError):
        os.write(2, text.encode(errors="backslashreplace"))
