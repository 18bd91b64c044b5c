"""Back ends, which make the nodes of a cluster.

`base` has the interfaces `Backend` and `Nodes`. Every other module here is a back end, named after the
module, and sets `BACKEND` to its class. `Backends` holds one worker's back ends, and has the rule of `auto`.
"""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from mpibed.support.errors import Skip, TestbedError, UsageError, offer
from mpibed.support.extensions import extension_names
from mpibed.support.text import notify

if TYPE_CHECKING:
    from mpibed.backends.base import Backend

# What the user has been told of, by any worker.
_told: set[str] = set()
_telling = threading.Lock()


def choices() -> list[str]:
    """Return what `--backend` takes. No back end is imported."""
    return ["auto", *extension_names(__path__)]


def _class_of(name: str) -> type[Backend]:
    backend: type[Backend] = importlib.import_module(f"{__name__}.{name}").BACKEND
    return backend


def names() -> list[str]:
    """Name the back ends in the order in which `auto` tries them."""
    return sorted(extension_names(__path__), key=lambda name: _class_of(name).auto_order)


def create(name: str) -> Backend:
    return _class_of(name)()


def _tell_once(message: str) -> None:
    with _telling:
        if message not in _told:
            _told.add(message)
            notify(message)


class Backends:
    """One worker's back ends: the one that the user named, or all of them for `auto`.

    With `confined`, only back ends that can keep a stranger's script away from the user's files are chosen.
    """

    def __init__(self, choice: str = "auto", *, confined: bool = False) -> None:
        if choice not in choices():
            raise UsageError(f"unknown back end '{choice}'; {offer(choice, choices())}")
        self.choice = choice
        self._confined = confined
        self._created: dict[str, Backend] = {}
        self._unavailable: dict[str, str | None] = {}

    def choose(self, refusal: Callable[[Backend], str | None]) -> Backend:
        """Return the first back end that works here and that `refusal` has nothing against."""
        reasons = []
        for name in names() if self.choice == "auto" else [self.choice]:
            if name not in self._created:
                self._created[name] = create(name)
                self._created[name].confined = self._confined
            backend = self._created[name]
            if self._confined and not backend.can_confine:
                reasons.append(f"the back end {name} cannot confine a script, which would run as you")
            elif reason := refusal(backend):
                reasons.append(reason)
            elif problem := self._problem(backend):
                reasons.append(problem)
                if self.choice != "auto":
                    raise TestbedError(problem)
                # Having no Docker is normal, and needs no message. A Docker that is there and fails does.
                if backend.found:
                    _tell_once(f"auto goes on to the next back end, because {problem}")
            else:
                return backend
        raise Skip("; ".join(dict.fromkeys(reasons)))

    def _problem(self, backend: Backend) -> str | None:
        if backend.name not in self._unavailable:
            self._unavailable[backend.name] = backend.unavailable()
        reason = self._unavailable[backend.name]
        return f"the back end {backend.name} does not work here: {reason}" if reason else None

    def close(self) -> None:
        while self._created:
            self._created.popitem()[1].close()
