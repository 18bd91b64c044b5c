"""The objects behind request handles: ordinary, persistent and generalized."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from mpibed_runtime.api.exception import call_back
from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.status import Status
from mpibed_runtime.core import request as core
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.progress import PROGRESS


class RequestObject(Opaque):
    """`pending` is None while the request is inactive. Its errors go to the handler of `owner`."""

    persistent = False
    load: Callable[[core.Request], Any] | None = None  # gives what the lower-case `wait` returns

    def __init__(self, pending: core.Request | None, owner: Handle[Any] | None) -> None:
        self.pending, self.owner = pending, owner

    def report(self, done: core.Request, status: Status | None) -> None:
        if status is not None:
            status._fill(done)

    def cancel(self) -> None:
        if self.pending is not None:
            self.pending.cancel()

    def free(self) -> None:
        """Release what the request holds. An operation that is under way goes on."""


class PersistentObject(RequestObject):
    persistent = True

    def __init__(self, begin: Callable[[], core.Request], owner: Handle[Any]) -> None:
        super().__init__(None, owner)
        self.begin = begin

    def start(self) -> None:
        if self.pending is not None and not self.pending.done:
            raise MpiError(
                ErrorClass.REQUEST, "the request is still active; wait for it before starting it again"
            )
        self.pending = self.begin()

    def mark_ready(self, partition: int) -> None:
        raise MpiError(ErrorClass.REQUEST, "the request did not come from Psend_init")

    def has_arrived(self, partition: int) -> bool:
        raise MpiError(ErrorClass.REQUEST, "the request did not come from Precv_init")


class GeneralizedObject(RequestObject):
    """An operation that the program carries out itself, described by its three callbacks."""

    def __init__(self, callbacks: Sequence[Callable[..., None] | None], args: Any, kwargs: Any) -> None:
        self.operation = core.Request()
        self.operation.kind = "generalized request"
        super().__init__(self.operation, None)
        self._query, self._free, self._cancel = callbacks
        self._args, self._kwargs = tuple(args or ()), dict(kwargs or {})

    def _call(self, callback: Callable[..., None] | None, *first: Any) -> None:
        if callback is not None:
            call_back(callback, *first, *self._args, **self._kwargs)

    def complete(self, result: Any) -> None:
        self.load = lambda _: result
        with PROGRESS.lock:
            self.operation.complete()

    def report(self, done: core.Request, status: Status | None) -> None:
        super().report(done, status)
        self._call(self._query, status or Status())

    def cancel(self) -> None:
        self._call(self._cancel, self.operation.done)

    def free(self) -> None:
        self.operation.on_complete(lambda _: self._call(self._free))


class Joined(core.Request):
    """Done when all its parts are, with the status of the last one listed."""

    def __init__(self, parts: Sequence[core.Request]) -> None:
        self._parts = [core.COMPLETED, *parts]  # so that it completes even with no parts
        self._left = len(self._parts)
        for part in self._parts:
            part.on_complete(self._count)

    def _count(self, _: core.Request) -> None:
        self._left -= 1
        if not self._left:
            last = self._parts[-1]
            self.source, self.tag, self.size = last.source, last.tag, last.size
            self.complete(next((part.error for part in self._parts if part.error), None))

    def blockers(self) -> Sequence[core.Request]:
        return [blocker for part in self._parts for blocker in part.blockers()]
