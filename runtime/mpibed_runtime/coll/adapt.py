"""coll/adapt: broadcasts and reductions that flow through a tree in segments."""

from functools import partial

from mpibed_runtime.coll.algorithms import binomial
from mpibed_runtime.coll.base.component import Component, Offer, disqualified, volunteered
from mpibed_runtime.coll.base.schedule import Algorithm, ScheduleModule
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.mca.parameter import Parameter

PRIORITY = Parameter("coll_adapt_priority", 0, "Priority of the adapt coll component")
BCAST_SEGMENT = Parameter("coll_adapt_bcast_segment_size", 0, "Bytes per segment; 0 for the whole message")
REDUCE_SEGMENT = Parameter("coll_adapt_reduce_segment_size", 524288, "Bytes per segment of a reduction")


class AdaptModule(ScheduleModule):
    def module_enable(self) -> None:
        # Open MPI's adapt hands non-commutative operations to these, and so cannot be enabled before them.
        self.keep_previous("reduce", "ireduce")


class Adapt(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        if comm.is_inter or comm.size == 1:
            raise disqualified("adapt", comm, "intercomm, comm is too small")
        variables = self.process.variables
        algorithms: dict[str, Algorithm] = {
            "bcast": partial(binomial.pipelined_bcast, segment_size=variables.get(BCAST_SEGMENT)),
            "reduce": partial(binomial.pipelined_reduce, segment_size=variables.get(REDUCE_SEGMENT)),
        }
        module = AdaptModule(comm, blocking=algorithms, nonblocking=algorithms)
        return volunteered("adapt", variables.get(PRIORITY), module, "an intracommunicator of several ranks")


COMPONENT = Adapt
