"""Requests: operations in progress, and the ways to wait for them.

Whoever finishes the work fills in the request's `Envelope` fields and calls `complete`. A failure is kept in
`error`. `Request.wait` and `Request.check` raise it. Functions that take several requests leave it for the
caller to read, as MPI_ERR_IN_STATUS needs. The API deals with null and inactive requests itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from mpibed_runtime.launch.hangs.activity import FINISHED

from .progress import PROGRESS

if TYPE_CHECKING:
    from .communicator import Communicator
    from .errors import MpiError

# Open MPI's values. Internal tags are below ANY_TAG and never match it.
ANY_SOURCE = -1
ANY_TAG = -1
PROC_NULL = -2


class Envelope:
    """What MPI_Status says of a message. `source` is a rank in its communicator and `size` counts bytes."""

    source: int = ANY_SOURCE
    tag: int = ANY_TAG
    size: int = 0
    cancelled: bool = False
    error: MpiError | None = None


class Request(Envelope):
    """An operation that will complete. Use it as it is, or subclass it to support `cancel`.

    For hang reports a pending request says what it waits for: `kind` ("send", "receive", "probe", or a name
    of the maker's choice), `comm`, `peer` (a rank in `comm`, ANY_SOURCE, or None) and `tag`.
    """

    done: bool = False
    kind: str = "request"
    comm: Communicator | None = None
    peer: int | None = None
    #: The bytes of a receive that was given no buffer.
    data: bytes | bytearray = b""
    _callbacks: tuple[Callable[[Request], object], ...] = ()

    def complete(self, error: MpiError | None = None) -> None:
        """Mark the request done and run its callbacks. Hold `PROGRESS.lock` if any thread may be waiting."""
        if error is not None:
            self.error = error
        self.done = True
        PROGRESS.counts[FINISHED] += 1
        if self._callbacks:
            callbacks, self._callbacks = self._callbacks, ()
            for callback in callbacks:
                callback(self)
        if PROGRESS.waits:
            PROGRESS.wake()

    def on_complete(self, callback: Callable[[Request], object]) -> None:
        """Call back when this request is done, or now if it is. A callback may start requests, not wait."""
        with PROGRESS.lock:
            if self.done:
                callback(self)
            else:
                self._callbacks += (callback,)

    def cancel(self) -> None:
        """Complete with `cancelled` set, if possible. As in ob1, only an unmatched receive allows that."""

    def blockers(self) -> Sequence[Request]:
        """List what a hang report should show: this request, or the pending parts of a compound one."""
        return () if self.done else (self,)

    def check(self) -> None:
        """Raise the error with which the request completed, if any."""
        if self.error is not None:
            raise self.error

    def test(self) -> bool:
        """Make progress without blocking, and say whether the request is done."""
        if PROGRESS.chooser:
            return PROGRESS.chooser.test_all((self,))
        if not self.done:
            PROGRESS.test()
        return self.done

    def wait(self) -> None:
        """Block until the request is done, and raise its error if it has one."""
        if not self.done:
            with PROGRESS.lock:
                while not self.done:
                    PROGRESS.advance((self,))
        if self.error is not None:
            raise self.error


#: What a send returns when it finished at once. It is shared, so never change it.
COMPLETED = Request()
COMPLETED.done = True


def wait_all(requests: Sequence[Request]) -> None:
    """Block until every request is done."""
    with PROGRESS.lock:
        for request in requests:
            while not request.done:
                PROGRESS.advance(requests)


def wait_some(requests: Sequence[Request]) -> list[int]:
    """Block until one or more of `requests`, which is not empty, are done, and give their indexes."""
    if PROGRESS.chooser:
        return PROGRESS.chooser.some(requests, block=True)
    PROGRESS.wait_until(lambda: any(request.done for request in requests), requests)
    return _indexes_done(requests)


def test_some(requests: Sequence[Request]) -> list[int]:
    """Make progress without blocking, and give the indexes of the requests that are done."""
    if PROGRESS.chooser:
        return PROGRESS.chooser.some(requests, block=False)
    PROGRESS.test()
    return _indexes_done(requests)


def test_all(requests: Sequence[Request]) -> bool:
    """Make progress without blocking, and say whether every request is done."""
    if PROGRESS.chooser:
        return PROGRESS.chooser.test_all(requests)
    return len(test_some(requests)) == len(requests)


def _indexes_done(requests: Sequence[Request]) -> list[int]:
    return [index for index, request in enumerate(requests) if request.done]
