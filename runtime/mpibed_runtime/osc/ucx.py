"""osc/ucx (ompi/mca/osc/ucx/osc_ucx_component.c). Its selection is Open MPI's; UCX itself is modelled.

Data moves in the runtime's own messages, or for a shared window in shared memory.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from mpibed_runtime.core.selection import Declined, Offer
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.step import step
from mpibed_runtime.mca.variables import Source
from mpibed_runtime.osc.base.memory import Flavor
from mpibed_runtime.osc.base.messages import MessageModule
from mpibed_runtime.osc.base.module import OscComponent, OscModule, WindowSpec
from mpibed_runtime.osc.sm import SharedModule
from mpibed_runtime.pml.ucx_support import SupportLevel, say, support_level

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.process import Process

PRIORITY = Parameter("osc_ucx_priority", 60, "Priority of osc/ucx")

_BELOW_PT2PT = 9


@step
def priority_on_this_hardware(process: Process) -> Offer:
    """Bid in full only on the devices that UCX is meant for, unless the user has set the priority."""
    level = required_support(process)
    priority, source = process.variables.get(PRIORITY), process.variables.source(PRIORITY)
    if source is not Source.DEFAULT:
        return Offer(priority, f"{PRIORITY.name} is set ({source}); the support level is {level}")
    return announced(process, priority if level is SupportLevel.DEVICES else _BELOW_PT2PT, level)


def required_support(process: Process) -> SupportLevel:
    level = support_level(process)
    if level is SupportLevel.NONE:
        raise Declined("the UCX support level is none")
    return level


def announced(process: Process, priority: int, level: SupportLevel) -> Offer:
    say(process, "osc_ucx_component.c:249", f"returning priority {priority}")
    return Offer(priority, f"the UCX support level is {level}")


class OscUcx(OscComponent):
    @cached_property
    def _offer(self) -> Offer:
        return priority_on_this_hardware(self.process)

    def init(self) -> None:
        if not self.process.series.osc.ucx_checks_support_late:
            self._offer  # noqa: B018 (declining now removes the component for good)

    def query(self, comm: Communicator, flavor: Flavor) -> Offer:
        if flavor is Flavor.SHARED and not self.process.series.osc.ucx_has_shared_windows:
            raise Declined("it has no shared windows")
        return self._offer

    def select(self, comm: Communicator, spec: WindowSpec) -> OscModule:
        return SharedModule(comm, spec) if spec.flavor is Flavor.SHARED else MessageModule(comm, spec)


COMPONENT = OscUcx
