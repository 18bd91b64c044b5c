"""`MPI.Request`, `MPI.Prequest` and `MPI.Grequest`.

Each way to complete requests has three forms: `Wait*` blocks, `Test*` does not, and `Get_status*` does
not block and leaves the requests as they are. The lower-case methods also return received objects.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from mpibed_runtime.api.handle import Handle, RequestError
from mpibed_runtime.api.request_objects import GeneralizedObject, PersistentObject, RequestObject
from mpibed_runtime.api.status import Status
from mpibed_runtime.core import request as core
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.launch.hangs.activity import POLLED
from mpibed_runtime.mca.step import step

Statuses = list[Status] | None
Select = Callable[[Sequence[core.Request]], list[int]]  # picks among active requests
Take = Callable[["Request", Status | None], Any]  # deals with a request that is done or inactive


class Request(Handle[RequestObject]):
    _error_class = ErrorClass.REQUEST
    _owner: Handle[Any] | None = None  # kept when the handle turns null, so that an error finds its handler

    @classmethod
    def _of(
        cls,
        pending: core.Request,
        owner: Handle[Any] | None,
        finish: Callable[[core.Request], object] | None = None,
        load: Callable[[core.Request], Any] | None = None,
    ) -> Self:
        """Wrap an operation. `finish` runs as it completes; `load` gives what `wait` returns."""
        if finish is not None:
            pending.on_complete(finish)
        target = RequestObject(pending, owner)
        target.load = load
        return cls._wrap(target)

    @classmethod
    def _class_for(cls, target: RequestObject) -> type[Request]:
        return next(kind for kind in (Prequest, Grequest, Request) if kind._admits(target))

    def _error_owner(self) -> Handle[Any] | None:
        owner = self._target.owner if self._target else self._owner
        return owner._error_owner() if owner else self._fallback

    @property
    def _pending(self) -> core.Request | None:
        return self._target.pending if self._target else None

    def _peek(self, status: Status | None) -> None:
        if self._target and self._target.pending:
            self._target.report(self._target.pending, status)
        elif status is not None:
            status._fill(core.COMPLETED)

    def _retire(self, status: Status | None) -> None:
        """Finish a completed request: fill in the status, make it null or inactive, and raise its error."""
        target = self._target
        if target is None or (done := target.pending) is None:
            self._peek(status)
            return
        target.pending = None
        if not target.persistent:
            self._target, self._owner = None, target.owner
        target.report(done, status)
        if not target.persistent:
            target.free()
        done.check()

    def _retire_object(self, status: Status | None) -> Any:
        target, done = self._target, self._pending
        self._retire(status)
        return target.load(done) if target and done and target.load else None

    def _wait(self) -> None:
        if (pending := self._pending) and not pending.done:
            core.wait_all((pending,))

    def _test(self) -> bool:
        if (pending := self._pending) is None:
            PROGRESS.counts[POLLED] += 1  # a hang report must see a loop of these as polling too
            return True
        return pending.test()

    def Wait(self, status: Status | None = None) -> bool:
        self._wait()
        self._retire(status)
        return True

    def Test(self, status: Status | None = None) -> bool:
        if done := self._test():
            self._retire(status)
        return done

    def Get_status(self, status: Status | None = None) -> bool:
        if done := self._test():
            self._peek(status)
        return done

    def wait(self, status: Status | None = None) -> Any:
        self._wait()
        return self._retire_object(status)

    def test(self, status: Status | None = None) -> tuple[bool, Any]:
        return (True, self._retire_object(status)) if self._test() else (False, None)

    @classmethod
    def Waitany(cls, requests: Sequence[Request], status: Status | None = None) -> int:
        return take_any(requests, status, core.wait_some, Request._retire)[0]

    @classmethod
    def Testany(cls, requests: Sequence[Request], status: Status | None = None) -> tuple[int, bool]:
        return take_any(requests, status, core.test_some, Request._retire)[:2]

    @classmethod
    def Get_status_any(cls, requests: Sequence[Request], status: Status | None = None) -> tuple[int, bool]:
        return take_any(requests, status, core.test_some, Request._peek)[:2]

    @classmethod
    def waitany(cls, requests: Sequence[Request], status: Status | None = None) -> tuple[int, Any]:
        index, _, received = take_any(requests, status, core.wait_some, Request._retire_object)
        return index, received

    @classmethod
    def testany(cls, requests: Sequence[Request], status: Status | None = None) -> tuple[int, bool, Any]:
        return take_any(requests, status, core.test_some, Request._retire_object)

    @classmethod
    def Waitall(cls, requests: Sequence[Request], statuses: Statuses = None) -> bool:
        return take_all(requests, statuses, _wait_all, Request._retire)[0]

    @classmethod
    def Testall(cls, requests: Sequence[Request], statuses: Statuses = None) -> bool:
        return take_all(requests, statuses, core.test_all, Request._retire)[0]

    @classmethod
    def Get_status_all(cls, requests: Sequence[Request], statuses: Statuses = None) -> bool:
        return take_all(requests, statuses, core.test_all, Request._peek)[0]

    @classmethod
    def waitall(cls, requests: Sequence[Request], statuses: Statuses = None) -> list[Any] | None:
        return take_all(requests, statuses, _wait_all, Request._retire_object)[1]

    @classmethod
    def testall(cls, requests: Sequence[Request], statuses: Statuses = None) -> tuple[bool, list[Any] | None]:
        return take_all(requests, statuses, core.test_all, Request._retire_object)

    @classmethod
    def Waitsome(cls, requests: Sequence[Request], statuses: Statuses = None) -> list[int] | None:
        return _some(requests, statuses, core.wait_some, Request._retire)[0]

    @classmethod
    def Testsome(cls, requests: Sequence[Request], statuses: Statuses = None) -> list[int] | None:
        return _some(requests, statuses, core.test_some, Request._retire)[0]

    @classmethod
    def Get_status_some(cls, requests: Sequence[Request], statuses: Statuses = None) -> list[int] | None:
        return _some(requests, statuses, core.test_some, Request._peek)[0]

    @classmethod
    def waitsome(cls, requests: Sequence[Request], statuses: Statuses = None) -> tuple[Any, Any]:
        return _some(requests, statuses, core.wait_some, Request._retire_object)

    @classmethod
    def testsome(cls, requests: Sequence[Request], statuses: Statuses = None) -> tuple[Any, Any]:
        return _some(requests, statuses, core.test_some, Request._retire_object)

    def Cancel(self) -> None:
        self._object.cancel()

    def Free(self) -> None:
        self._release().free()

    cancel = Cancel
    get_status = Get_status
    get_status_any = Get_status_any
    get_status_all = Get_status_all
    get_status_some = Get_status_some


REQUEST_NULL = Request._predefine("REQUEST_NULL")


def _active(requests: Sequence[Request]) -> dict[int, core.Request]:
    indexes = range(len(requests))
    return {index: pending for index in indexes if (pending := Request._checked(requests[index])._pending)}


def _select(requests: Sequence[Request], select: Select) -> list[int] | None:
    """Give the indexes of the requests that are done, or None if none is active."""
    active = _active(requests)
    if not active:
        PROGRESS.counts[POLLED] += 1
        return None
    indexes = list(active)
    return [indexes[chosen] for chosen in select(list(active.values()))]


def _wait_all(pending: Sequence[core.Request]) -> bool:
    core.wait_all(pending)
    return True


@step
def take_any(
    requests: Sequence[Request], status: Status | None, select: Select, take: Take
) -> tuple[int, bool, Any]:
    """Take one request that is done. Give its index, whether the call is complete, and what `take` gave."""
    done = _select(requests, select)
    if done is None:
        return UNDEFINED, True, take(REQUEST_NULL, status)
    if not done:
        return UNDEFINED, False, None
    try:
        return done[0], True, take(requests[done[0]], status)
    except MpiError as error:
        raise RequestError(error, requests[done[0]], error) from None


@step
def take_all(
    requests: Sequence[Request],
    statuses: Statuses,
    are_done: Callable[[Sequence[core.Request]], bool],
    take: Take,
) -> tuple[bool, list[Any] | None]:
    if not are_done(list(_active(requests).values())):
        return False, None
    return True, _take_each(requests, statuses, take)


def _some(
    requests: Sequence[Request], statuses: Statuses, select: Select, take: Take
) -> tuple[list[int] | None, list[Any] | None]:
    done = _select(requests, select)
    if done is None:
        return None, None
    return done, _take_each([requests[index] for index in done], statuses, take)


def _take_each(requests: Sequence[Request], statuses: Statuses, take: Take) -> list[Any]:
    """Deal with every request even if some failed, lengthening a list of statuses that is too short."""
    if isinstance(statuses, list):
        statuses += [Status() for _ in range(len(statuses), len(requests))]
    remaining, results, failures = iter(statuses or ()), [], []
    for request in requests:
        try:
            results.append(take(request, next(remaining, None)))
        except MpiError as error:
            failures.append((request, error))
    if failures:
        detail = "; ".join(str(error) for _, error in failures)
        raise RequestError(MpiError(ErrorClass.IN_STATUS, detail), *failures[0])
    return results


class Prequest(Request):
    @classmethod
    def _admits(cls, target: RequestObject) -> bool:
        return target.persistent

    @property
    def _persistent(self) -> PersistentObject:
        target = self._object
        assert isinstance(target, PersistentObject)
        return target

    def Start(self) -> None:
        self._persistent.start()

    @classmethod
    def Startall(cls, requests: Sequence[Prequest]) -> None:
        for request in requests:
            Prequest._checked(request).Start()

    def Pready(self, partition: int) -> None:
        self._persistent.mark_ready(partition)

    def Pready_range(self, partition_low: int, partition_high: int) -> None:
        self.Pready_list(range(partition_low, partition_high + 1))

    def Pready_list(self, partitions: Sequence[int]) -> None:
        for partition in partitions:
            self._persistent.mark_ready(partition)

    def Parrived(self, partition: int) -> bool:
        return partition_has_arrived(self, partition)


@step
def partition_has_arrived(request: Prequest, partition: int) -> bool:
    """MPI_Parrived. The standard asks for True if the request is null or inactive."""
    return request._pending is None or request._persistent.has_arrived(partition)


class Grequest(Request):
    @classmethod
    def _admits(cls, target: RequestObject) -> bool:
        return isinstance(target, GeneralizedObject)

    @classmethod
    def Start(
        cls,
        query_fn: Callable[..., None] | None = None,
        free_fn: Callable[..., None] | None = None,
        cancel_fn: Callable[..., None] | None = None,
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
    ) -> Self:
        return cls._wrap(GeneralizedObject((query_fn, free_fn, cancel_fn), args, kwargs))

    def Complete(self) -> None:
        self.complete()

    def complete(self, obj: Any = None) -> None:
        target = self._object
        assert isinstance(target, GeneralizedObject)
        target.complete(obj)
