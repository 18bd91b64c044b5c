"""What moves fragments between ranks, whichever component uses it.

A fragment is a kind, three integers and a payload. Those sent with `Endpoint.send` arrive in order. Bulk data
travels as DATA fragments, which say where they belong and so may take any path. Every method here runs with
the progress lock held. A transport counts each fragment in `PROGRESS.sent` when it takes it, and in
`PROGRESS.received` when it hands it over.

The functions at the end are for a transport that finds the machine short of memory or descriptors.
"""

from __future__ import annotations

import errno
import resource
from collections.abc import Sequence
from contextlib import suppress
from struct import Struct
from typing import TYPE_CHECKING, NoReturn, Protocol

from mpibed_runtime.core.request import COMPLETED, Request

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.smsc.base import Region

Bytes = bytes | memoryview

HEADER = Struct("<IIqqq")  # payload length, kind, and the kind's three fields
HEADER_SIZE = HEADER.size
DATA = 0  # fields: handle, offset. Every other kind belongs to the sink.


class Sink(Protocol):
    """Where arriving fragments go."""

    def deliver(self, peer: int, kind: int, first: int, second: int, third: int, payload: Bytes) -> None:
        """Take a fragment from a rank of the job. The payload is valid only during the call."""

    def landing(self, handle: int, offset: int, length: int) -> memoryview:
        """Give the memory into which a piece of bulk data is to be written."""

    def landed(self, handle: int, length: int) -> None:
        """Note that a piece has been written to the memory that `landing` gave."""


class Endpoint:
    """The way to one peer. It connects when it first sends."""

    #: The longest payload that `send` takes.
    max_payload = 1 << 30
    #: For the pml: a standard send of up to this many bytes does not wait for its receive.
    eager_limit = 0
    #: For the pml: the longest message that it sends in one fragment.
    inline_limit = 0

    def send(self, kind: int, first: int, second: int, third: int, payload: Bytes) -> Request:
        """Send a fragment. The payload must stay as it is until the request is done."""
        raise NotImplementedError

    def send_bulk(self, handle: int, data: memoryview) -> Request:
        """Send data, which is not empty. The peer's sink uses `handle` to find the receive that it is for."""
        raise NotImplementedError

    def expose(self, data: Bytes) -> Region | None:
        """Describe data so that the peer can `fetch` it, if this transport has single copy."""
        return None

    def fetch(self, target: memoryview, region: Region) -> bool:
        """Copy straight out of the peer, and say whether that worked."""
        return False


class Transport(Protocol):
    def endpoint(self, peer: int) -> Endpoint | None:
        """Make the endpoint for a rank of the job; None if that rank has no matching transport."""

    def close(self) -> None: ...


def all_of(requests: Sequence[Request]) -> Request:
    """Make a request that is done when all of these are."""
    pending = {request for request in requests if not request.done}
    if not pending:
        return COMPLETED
    whole = Request()

    def one_done(request: Request) -> None:
        pending.remove(request)
        if not pending:
            whole.complete()

    for request in list(pending):
        request.on_complete(one_done)
    return whole


def fail_for_lack_of(process: Process, what: str, error: OSError, advice: str) -> NoReturn:
    """End the job for lack of a resource. It is traced as a fault, so no case takes it for its symptom."""
    pmix = process.pmix
    cause = f"rank {pmix.rank} on {pmix.host} could not get {what}: {error.strerror}. {advice}"
    process.trace.fault(cause)
    pmix.abort(1, cause)


def raise_file_limit(error: OSError) -> bool:
    """Double the limit on open files, if `error` ran into it and the hard limit allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if error.errno == errno.EMFILE and soft != hard:
        with suppress(ValueError):  # macOS has a ceiling below its hard limit
            wanted = 2 * soft if hard == resource.RLIM_INFINITY else min(2 * soft, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return True
    return False


def fail_for_descriptors(process: Process, error: OSError) -> NoReturn:
    fail_for_lack_of(process, "a descriptor for a peer", error, "Raise the limit with `ulimit -n`.")
