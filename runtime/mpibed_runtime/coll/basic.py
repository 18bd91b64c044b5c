"""coll/basic: every blocking collective, on any communicator, in the plainest way."""

from mpibed_runtime.coll.algorithms import binomial, intergroup, linear
from mpibed_runtime.coll.base.component import Component, Offer
from mpibed_runtime.coll.base.schedule import ScheduleModule
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.mca.parameter import Parameter

PRIORITY = Parameter("coll_basic_priority", 10, "Priority of the basic coll component")
CROSSOVER = Parameter("coll_basic_crossover", 4, "The most ranks on which basic uses no tree")


class Basic(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        if comm.is_inter:
            algorithms = intergroup.ALGORITHMS
        elif comm.size <= self.process.variables.get(CROSSOVER):
            algorithms = linear.ALGORITHMS
        else:
            algorithms = binomial.ALGORITHMS
        module = ScheduleModule(comm, blocking=algorithms | linear.NEIGHBOURHOOD_ALGORITHMS)
        return Offer(
            self.process.variables.get(PRIORITY), module, "blocking collectives, on any communicator"
        )


COMPONENT = Basic
