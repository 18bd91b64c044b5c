"""osc/rdma: windows over the BTLs' put, get and atomics (ompi/mca/osc/rdma/osc_rdma_component.c).

Within a node, plain puts and gets are single copies that the target takes no part in. All else is active
messages, as in Open MPI when a BTL has no RDMA.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from mpibed_runtime.btl.base import Bml
from mpibed_runtime.core.collectives import allgathered
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED
from mpibed_runtime.core.info import Info
from mpibed_runtime.core.request import COMPLETED, Request
from mpibed_runtime.core.selection import Declined, Offer
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mtl.base import MtlFramework
from mpibed_runtime.osc.base.memory import Access, Flavor
from mpibed_runtime.osc.base.messages import MessageModule
from mpibed_runtime.osc.base.module import OscComponent, OscModule, WindowSpec
from mpibed_runtime.smsc.base import Region, SmscFramework

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

PRIORITY: Parameter[int] = Parameter(
    "osc_rdma_priority", lambda series: series.osc.rdma_priority, "Priority of osc/rdma"
)
MTLS = Parameter(
    "osc_rdma_mtls",
    "psm2",
    "The MTLs under which osc/rdma gives way to osc/pt2pt",
    exists=lambda series: not series.osc.rdma_emulates,
)

_BELOW_PT2PT = 5


class Rdma(OscComponent):
    def init(self) -> None:
        if self.process.series.osc.rdma_emulates:
            self.process.state(Bml).initialise()

    def query(self, comm: Communicator, flavor: Flavor) -> Offer:
        variables = self.process.variables
        if flavor is Flavor.SHARED:
            raise Declined("it has no shared windows")
        mtl = self.process.state(MtlFramework).selected_name
        if not self.process.series.osc.rdma_emulates and mtl in variables.get(MTLS).split(","):
            return Offer(_BELOW_PT2PT, f"mtl/{mtl} is listed in {MTLS.name}")
        return Offer(variables.get(PRIORITY), f"it can use btl/{self._btl_for(comm)}")

    def select(self, comm: Communicator, spec: WindowSpec) -> OscModule:
        try:
            self._btl_for(comm)
        except Declined as reason:
            raise MpiError(ErrorClass.WIN, f"osc/rdma won, but {reason}") from None
        return RdmaModule(comm, spec)

    def _btl_for(self, comm: Communicator) -> str:
        btls = self.process.state(Bml).btls
        peers = [peer for peer in comm.group.members if peer != self.process.pmix.rank]
        for name, btl in btls.items():
            if btl.has_rdma and peers and all(map(btl.reaches, peers)):
                return name
        if not self.process.series.osc.rdma_emulates:
            raise Declined("no BTL with put, get and atomics reaches every rank")
        if not btls:
            raise Declined("no BTL is initialised")
        return f"{','.join(btls)} with active messages"


class RdmaModule(MessageModule):
    def __init__(self, comm: Communicator, spec: WindowSpec) -> None:
        node = comm.factory.split_shared(comm, Info())
        # Unused here, but Open MPI makes it, and communicators are numbered in order of creation.
        leaders = comm.factory.split(comm, UNDEFINED if node.rank else 0, comm.rank, Info())
        comm.owned += filter(None, (node, leaders))
        super().__init__(comm, spec)
        self._smsc = None if spec.flavor is Flavor.DYNAMIC else comm.process.state(SmscFramework).module
        cookie = self._smsc.register(self.memory).cookie if self._smsc and self.memory else 0
        # Each rank of this node, with its cookie.
        self._cookies = {row[0]: row[1] for row in allgathered(node, [comm.rank, cookie])}

    def start(self, rank: int, access: Access, data: memoryview, result: memoryview) -> Request:
        peer = self.comm.peers[rank]
        plain = not access.atomic and access.layout.is_contiguous(access.count)
        near = rank != self.comm.rank and rank in self._cookies
        if plain and near and self._smsc and (endpoint := self._smsc.endpoint(peer)):
            start, stop = access.span()
            region = Region(self.regions[rank].address + start, self._cookies[rank])
            with suppress(OSError):  # if the kernel denies the copy, fall back to a message
                if access.fetch:
                    endpoint.copy_from(result[: stop - start], region)
                else:
                    endpoint.copy_to(data, region)
                return COMPLETED
        return super().start(rank, access, data, result)


COMPONENT = Rdma
