"""coll/libnbc: every nonblocking and persistent collective, on any communicator, and no blocking one."""

from mpibed_runtime.coll.algorithms import binomial, intergroup, linear
from mpibed_runtime.coll.base.component import Component, Offer
from mpibed_runtime.coll.base.schedule import ScheduleModule
from mpibed_runtime.core.collectives import Slots
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.mca.parameter import Parameter

PRIORITY = Parameter("coll_libnbc_priority", 10, "Priority of the libnbc coll component")


class LibnbcModule(ScheduleModule):
    def slots(self) -> Slots:
        nonblocking = super().slots()
        persistent = {f"{name.removeprefix('i')}_init": start for name, start in nonblocking.items()}
        return nonblocking | persistent


class Libnbc(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        if comm.is_inter:
            algorithms = intergroup.ALGORITHMS
        else:
            algorithms = binomial.ALGORITHMS | linear.NEIGHBOURHOOD_ALGORITHMS
        module = LibnbcModule(comm, nonblocking=algorithms)
        reason = "nonblocking collectives, on any communicator"
        return Offer(self.process.variables.get(PRIORITY), module, reason)


COMPONENT = Libnbc
