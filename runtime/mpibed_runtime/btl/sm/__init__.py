"""btl/sm, which the 4.1 series calls vader: shared memory between the ranks of a node.

`SharedMemory` in `rings` is the transport. Its rings lie in one `RingSegment` per node, and each rank learns
of new fragments from its `Board`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.btl.base import Btl
from mpibed_runtime.btl.sm.rings import SharedMemory
from mpibed_runtime.core.selection import Declined
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.smsc.base import Smsc, SmscFramework, first_usable

if TYPE_CHECKING:
    from mpibed_runtime.btl.transport import Sink
    from mpibed_runtime.core.process import Process

_MECHANISMS = ["xpmem", "cma", "knem", "emulated", "none"]
_REAL_MECHANISMS = 3  # the others mean no single copy
_XPMEM_EAGER_LIMIT = 32768


def _parse_mechanism(text: str) -> str:
    if text not in _MECHANISMS:
        raise ValueError(", ".join(_MECHANISMS))
    return text


MECHANISM = Parameter(
    "btl_vader_single_copy_mechanism",
    _MECHANISMS[0],
    "In the 4.1 series, the first mechanism to try of: " + ", ".join(_MECHANISMS),
    synonyms=("btl_sm_single_copy_mechanism",),
    parse=_parse_mechanism,
)


class SmBtl(Btl):
    exclusivity = Parameter(
        "btl_sm_exclusivity",
        65536,
        "Only the highest BTLs that reach a peer are used",
        synonyms=("btl_vader_exclusivity",),
    )
    eager_limit = Parameter(
        "btl_sm_eager_limit",
        4096,
        f"Longer sends, header included, await their receive; {_XPMEM_EAGER_LIMIT} with xpmem",
        synonyms=("btl_vader_eager_limit",),
    )
    reach = "other processes on this node"
    has_rdma = True

    def __init__(self, process: Process) -> None:
        super().__init__(process)
        if len(process.pmix.local_peers) == 1:
            raise Declined("there is no other process on this node")
        self._single_copy: Smsc | None = None

    def open(self, sink: Sink) -> SharedMemory:
        if self.process.series.transport.smscs:
            self._single_copy = self.process.state(SmscFramework).module
        else:
            first = _MECHANISMS.index(self.process.variables.get(MECHANISM))
            self._single_copy = first_usable(self.process, _MECHANISMS[first:_REAL_MECHANISMS], "btl.vader")
        return SharedMemory(self.process, "btl.sm", sink, self._single_copy)

    def reaches(self, peer: int) -> bool:
        pmix = self.process.pmix
        return peer != pmix.rank and peer in pmix.world and pmix.is_local(peer)  # never a rank of another job

    def eager_bytes(self) -> int:
        maps_peers = self._single_copy is not None and self._single_copy.name == "xpmem"
        if maps_peers and not self.process.variables.setting(self.eager_limit):
            return _XPMEM_EAGER_LIMIT
        return super().eager_bytes()


COMPONENT = SmBtl
