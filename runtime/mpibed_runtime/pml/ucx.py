"""pml/ucx. Its bid is modelled, and its data moves over the NICs that UCX would use.

Unlike ob1 and cm, it does not check that its peers selected it too.
"""

import os

from mpibed_runtime.btl.fabric import Fabric
from mpibed_runtime.core.selection import Declined, Offer
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.pml.base import FabricPml
from mpibed_runtime.pml.ucx_support import TLS, SupportLevel, resources, say, support_level

PRIORITY = Parameter("pml_ucx_priority", 51, "Priority of the ucx component where its devices are found")

_JUST_UNDER_OB1 = 19
_EAGER_LIMIT = 8192


class PmlUcx(FabricPml):
    def init(self) -> Offer:
        level = support_level(self.process)
        if level is SupportLevel.NONE:
            raise Declined(f"UCX support level is none: this node has no transport in {TLS.name}")
        priority = self.process.variables.get(PRIORITY) if level is SupportLevel.DEVICES else _JUST_UNDER_OB1
        say(self.process, "pml_ucx_component.c:147", f"returning priority {priority}")
        return Offer(priority, f"UCX support level is {level}")

    def enable(self) -> None:
        usable = [each for each in resources(self.process.node, os.environ) if each.nic]
        # UCX prefers RDMA devices, which are those with a driver, to TCP.
        fastest = [each for each in usable if each.driver] or usable
        nics = list(dict.fromkeys(each.nic for each in fastest if each.nic))
        self.fabric = Fabric(self.process, "pml.ucx", self.protocol, _EAGER_LIMIT, nics)


COMPONENT = PmlUcx
