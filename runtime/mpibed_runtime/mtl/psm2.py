"""mtl/psm2: Omni-Path. PSM2's own choice among several adapters is not modelled; it takes the first."""

from mpibed_runtime.core.selection import Declined, Offer
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mtl.base import Mtl, Rails

PRIORITY = Parameter("mtl_psm2_priority", 40, "Priority of the psm2 component")


class Psm2(Mtl):
    eager_limit = 64000

    def query(self) -> Offer:
        self._nics = [nic for nic in self.process.node.nics if nic.kind == "omnipath"]
        if not self._nics:
            raise Declined("this node has no Omni-Path NIC")
        return Offer(self.process.variables.get(PRIORITY), f"{self._nics[0].name} is an Omni-Path NIC")

    def init(self) -> Rails:
        return Rails(self._nics, self._nics[0].name)


COMPONENT = Psm2
