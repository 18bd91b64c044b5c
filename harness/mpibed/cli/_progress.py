"""A line at the foot of a terminal that tells how far long work is. A log gets none of it."""

import os
import sys
import threading
import time
from contextlib import ExitStack, redirect_stderr, suppress
from typing import Any, Self, TextIO

import click

from mpibed.support.text import one_line

_ERASE = "\r\x1b[K"
_TICK_SECONDS = 0.25


class Progress:
    """Counts steps, such as attempts. While it is open, print with `echo` or `notify`."""

    def __init__(self, unit: str, total: int = 0, *, wanted: bool = True) -> None:
        self.total = total
        self.done = 0
        self.doing = ""
        self._unit = unit
        self._terminal = sys.stderr
        self._wanted = wanted and self._terminal.isatty() and os.environ.get("TERM") != "dumb"
        self._began = self._stepped = time.monotonic()
        self._drawn = False
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if self._wanted:
            self._stack.enter_context(redirect_stderr(_Erasing(self)))
            threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self.write(self._terminal, "")
        self._stack.close()

    def step(
        self,
    ) -> None:
        with self._lock:
            self.done += 1
            self._stepped = time.monotonic()

    def expect(self, more: int, doing: str) -> None:
        """Say what is going on now, and about how many steps are to come."""
        self.total, self.doing = self.done + more, doing

    def echo(self, line: str) -> None:
        with (
            self._lock,
            suppress(OSError),
        ):  # a reader that has gone, such as `head`, must not cost the results
            self.write(self._terminal, "")
            click.echo(line)

    def write(self, file: TextIO, text: str) -> int:
        """Write where the line was. The next tick draws it again."""
        with self._lock:
            if self._drawn:
                self._drawn = False
                self._terminal.write(_ERASE)
                self._terminal.flush()
            return file.write(text)

    def text(self, now: float) -> str:
        parts = [
            f"{self.done}/{max(self.total, self.done)} {self._unit}",
            f"{_span(now - self._began)} so far",
        ]
        if 0 < self.done < self.total:
            pace = (self._stepped - self._began) / self.done
            # The step under way counts down, but one that is late does not eat the time of the rest.
            left = pace * (self.total - self.done) - min(now - self._stepped, pace)
            parts.append(f"about {_span(max(left, 1))} left")
        return ", ".join(filter(None, [*parts, one_line(self.doing)]))

    def _tick(self) -> None:
        with suppress(OSError):
            while not self._closed.wait(_TICK_SECONDS):
                width = os.get_terminal_size(self._terminal.fileno()).columns or 80
                # In ASCII each character takes one column, so the line cannot wrap.
                line = self.text(time.monotonic()).encode("ascii", "replace").decode()[: width - 1]
                with self._lock:
                    if not self._closed.is_set():
                        self._terminal.write(f"{_ERASE}{line}")
                        self._terminal.flush()
                        self._drawn = True


class _Erasing:
    """Stands for standard error, so that a notice, as of an install, does not land behind the line."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._file = sys.stderr

    def write(self, text: str) -> int:
        return self._progress.write(self._file, text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
