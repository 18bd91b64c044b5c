"""coll/libnbc: every nonblocking collective, on any communicator, and no blocking one."""

from mpibed_runtime.coll.algorithms import binomial, intergroup, neighbourhood
from mpibed_runtime.coll.base.component import Component, Offer
from mpibed_runtime.coll.base.schedule import ScheduleModule
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.mca.parameter import Parameter

PRIORITY = Parameter("coll_libnbc_priority", 10, "Priority of the libnbc coll component")


class Libnbc(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        algorithms = intergroup.ALGORITHMS if comm.is_inter else binomial.ALGORITHMS
        module = ScheduleModule(comm, nonblocking=algorithms | neighbourhood.ALGORITHMS)
        reason = "nonblocking collectives, on any communicator"
        return Offer(self.process.variables.get(PRIORITY), module, reason)


COMPONENT = Libnbc
