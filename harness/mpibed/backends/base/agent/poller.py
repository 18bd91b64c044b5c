"""Waits for the agent's descriptors, and calls the handler of each that is ready."""

from __future__ import annotations

import os
import select
from collections.abc import Callable


class Poller:
    def __init__(self) -> None:
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[], object]] = {}

    def handle(self, milliseconds: float | None) -> None:
        events = self._poll.poll(milliseconds)
        # A handler may close a descriptor, and the next one reuse its number.
        for fd, handler in [(fd, self._handlers[fd]) for fd, _ in events]:
            if self._handlers.get(fd) is handler:
                handler()

    def watch(self, fd: int, handler: Callable[[], object], event: int = select.POLLIN) -> None:
        self._handlers[fd] = handler
        self._poll.register(fd, event)

    def unwatch(self, fd: int) -> None:
        if self._handlers.pop(fd, None):
            self._poll.unregister(fd)

    def close(self, fd: int) -> None:
        self.unwatch(fd)
        os.close(fd)
