"""Passes mpirun's standard input on, reading more only when a rank has taken the last."""

import os
import select
from collections.abc import Sequence

from mpibed_runtime.pmix.loop import Link, Loop, read_some


class InputForwarder:
    def __init__(self, loop: Loop, links: Sequence[Link]) -> None:
        self._loop = loop
        self._links = links
        self._ended = not links
        self.resume()

    def resume(self) -> None:
        if not self._ended:
            self._loop.on_readable(0, self._read)

    def _read(self) -> None:
        self._loop.on_readable(0, None)
        # Standard input is shared and must stay blocking, so make sure that there is still something in it.
        data = read_some(0) if select.select([0], [], [], 0)[0] and not _in_background() else None
        if data is None:
            self._loop.after(0.2, self.resume)
            return
        self._ended = not data
        for link in self._links:
            link.send(("stdin", data))


def _in_background() -> bool:
    """Say whether reading would stop this process, because the terminal belongs to another job."""
    try:
        return os.tcgetpgrp(0) != os.getpgrp()
    except OSError:
        return False
