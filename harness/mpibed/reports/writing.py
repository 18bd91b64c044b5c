"""Writes the reports that were asked for, and keeps them up to date while runs finish."""

import importlib
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from mpibed.results import Results, encode
from mpibed.support.errors import TestbedError
from mpibed.support.output_files import is_stream, write_whole

# The pause after a checkpoint, as a multiple of what it took. This keeps the total cost linear.
_PAUSE_FACTOR = 20


def write_reports(files: Mapping[str, Path], results: Results) -> None:
    """`files` maps "json", or the name of a module of this package, to a path."""
    for kind, path in files.items():
        render = encode if kind == "json" else importlib.import_module(f"{__package__}.{kind}").render
        write_whole(path, render(results))


class Checkpoints:
    """Rewrites the files in the background as runs finish."""

    def __init__(self, files: Mapping[str, Path], results: Callable[[], Results]) -> None:
        self._files = {kind: path for kind, path in files.items() if not is_stream(path)}
        self._results = results
        self._due = threading.Event()
        self._closed = threading.Event()
        self._writing = threading.Lock()
        if self._files:
            self.update()  # at once, so that no earlier command's results pass for these
            threading.Thread(target=self._keep_up, daemon=True).start()

    def update(self) -> None:
        self._due.set()

    def close(self) -> None:
        with self._writing:
            self._closed.set()
            self._due.set()

    def _keep_up(self) -> None:
        while self._due.wait():
            with self._writing, suppress(TestbedError):  # the last write reports it
                if self._closed.is_set():
                    return
                self._due.clear()
                began = time.thread_time()
                write_reports(self._files, self._results())
            self._closed.wait(_PAUSE_FACTOR * (time.thread_time() - began))
