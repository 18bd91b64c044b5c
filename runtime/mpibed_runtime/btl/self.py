"""btl/self: a process's messages to itself, delivered within the call that sends them."""

from mpibed_runtime.btl.base import Btl
from mpibed_runtime.btl.transport import Bytes, Endpoint, Sink
from mpibed_runtime.core.request import COMPLETED, Request
from mpibed_runtime.mca.parameter import Parameter


class Loopback(Endpoint):
    """Both the transport and its one endpoint."""

    def __init__(self, rank: int, sink: Sink) -> None:
        self._rank = rank
        self._sink = sink

    def endpoint(self, peer: int) -> Endpoint:
        return self

    def close(self) -> None:
        """There is nothing to give back."""

    def send(self, kind: int, first: int, second: int, third: int, payload: Bytes) -> Request:
        self._sink.deliver(self._rank, kind, first, second, third, payload)
        return COMPLETED

    def send_bulk(self, handle: int, data: memoryview) -> Request:
        self._sink.landing(handle, 0, len(data))[:] = data
        self._sink.landed(handle, len(data))
        return COMPLETED


class SelfBtl(Btl):
    exclusivity = Parameter("btl_self_exclusivity", 65536, "Only the highest BTLs that reach a peer are used")
    eager_limit = Parameter(
        "btl_self_eager_limit", 1024, "Longer sends, header included, await their receive"
    )
    reach = "the process itself"

    def open(self, sink: Sink) -> Loopback:
        return Loopback(self.process.pmix.rank, sink)

    def reaches(self, peer: int) -> bool:
        return peer == self.process.pmix.rank


COMPONENT = SelfBtl
