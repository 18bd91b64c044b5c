"""mtl/ofi: libfabric. It takes the first provider that passes its filter, then one of its NICs.

`providers` lists the candidates, `nic` finds those near the process, and `package_rank` picks among them.
"""

from mpibed_runtime.core.selection import Declined, Offer
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mtl.base import FRAMEWORK, Mtl, Rails
from mpibed_runtime.mtl.ofi.nic import choose_nic
from mpibed_runtime.mtl.ofi.providers import EXCLUDE, INCLUDE, VERBOSE, candidates

PRIORITY = Parameter("mtl_ofi_priority", 25, "Priority of the ofi component")


class Ofi(Mtl):
    eager_limit = 16384

    def query(self) -> Offer:
        variables = self.process.variables
        self._candidates = candidates(self.process.node, variables)
        if not self._candidates:
            applied = INCLUDE if variables.get(INCLUDE) else EXCLUDE
            raise Declined(f"no provider of this node passes {applied.name}={variables.get(applied)}")
        return Offer(variables.get(PRIORITY), f"has the provider {self._candidates[0].provider}")

    def init(self) -> Rails:
        process, provider = self.process, self._candidates[0].provider
        nics = [entry.nic for entry in self._candidates]
        chosen = choose_nic(process, [nic.name for nic in nics])
        if process.series.transport.ofi_lines_name_domain:
            process.verbose(VERBOSE, 1, f"mtl_ofi_component.c:344: mtl:ofi:provider: {provider}")
            process.verbose(VERBOSE, 1, f"mtl_ofi_component.c:370: mtl:ofi:provider:domain: {chosen}")
        else:
            process.verbose(VERBOSE, 1, f"mtl_ofi_component.c:344: mtl:ofi:prov: {provider}")
            process.verbose(FRAMEWORK.verbose, 1, f"mtl_ofi_component.c:370: mtl:ofi:provider: {chosen}")
        return Rails(nics, chosen)


COMPONENT = Ofi
