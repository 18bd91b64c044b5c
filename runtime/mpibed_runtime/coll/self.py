"""coll/self: blocking collectives on a communicator of one rank, where they are local copies."""

from mpibed_runtime.coll.algorithms import linear
from mpibed_runtime.coll.base.component import Component, Declined, Offer
from mpibed_runtime.coll.base.schedule import ScheduleModule
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.mca.parameter import Parameter

PRIORITY = Parameter("coll_self_priority", 75, "Priority of the self coll component")

# Open MPI leaves this one slot to basic.
_ALGORITHMS = {name: how for name, how in linear.ALGORITHMS.items() if name != "reduce_scatter_block"}


class Self(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        if comm.is_inter or comm.size > 1:
            raise Declined("the communicator has other ranks")
        module = ScheduleModule(comm, blocking=_ALGORITHMS)
        return Offer(self.process.variables.get(PRIORITY), module, "the communicator has one rank")


COMPONENT = Self
