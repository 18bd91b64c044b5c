"""coll/tuned: picks an algorithm for each call, by the number of ranks and the size of the data.

The rules are not Open MPI's: they suit Python ranks on one machine. Only the rounding of a result can differ.
"""

from mpibed_runtime.coll.algorithms import binomial, exchange, linear
from mpibed_runtime.coll.base.component import Component, Declined, Offer
from mpibed_runtime.coll.base.schedule import Algorithm, Channel, Schedule, ScheduleModule
from mpibed_runtime.core.collectives import Views
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.op import Reduction
from mpibed_runtime.mca.parameter import Parameter

PRIORITY = Parameter("coll_tuned_priority", 30, "Priority of the tuned coll component")

# From this many bytes in a message, copies cost more than messages do.
LARGE = 32 * 1024
# A ring sends many more messages than a tree, which pays only if each rank's share is this large.
RING_SHARE = 256 * 1024
# Up to this many ranks a root talks to all of them, so that each has to be woken only once.
FEW_RANKS = 8


def allreduce(channel: Channel, send: memoryview, recv: memoryview, op: Reduction) -> Schedule:
    if op.commutative and len(send) >= RING_SHARE * channel.size:
        return exchange.ring_allreduce(channel, send, recv, op)
    if channel.size == 2:
        return exchange.pair_allreduce(channel, send, recv, op)
    if channel.size <= FEW_RANKS:
        return linear.allreduce(channel, send, recv, op)
    return binomial.allreduce(channel, send, recv, op)


def allgather(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    if channel.size == 2 or len(recv) >= LARGE * channel.size:
        return exchange.ring_allgather(channel, send, recv)
    return binomial.allgather(channel, send, recv)


def allgatherv(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    if channel.size == 2 or sum(map(len, recvs)) >= LARGE * channel.size:
        return exchange.ring_allgatherv(channel, send, recvs)
    return linear.allgatherv(channel, send, recvs, binomial.bcast)


def alltoall(channel: Channel, send: memoryview, recv: memoryview) -> Schedule:
    if channel.size <= FEW_RANKS or len(recv) < LARGE * channel.size:
        return linear.alltoall(channel, send, recv)
    return exchange.pairwise_alltoall(channel, send, recv)


def gather(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    block = len(recv) // channel.size if channel.rank == root else len(send)
    algorithm = linear.gather if _direct(channel, block) else binomial.gather
    return algorithm(channel, send, recv, root)


def scatter(channel: Channel, send: memoryview, recv: memoryview, root: int) -> Schedule:
    block = len(send) // channel.size if channel.rank == root else len(recv)
    algorithm = linear.scatter if _direct(channel, block) else binomial.scatter
    return algorithm(channel, send, recv, root)


def _direct(channel: Channel, block: int) -> bool:
    return channel.size <= FEW_RANKS or block >= LARGE


_ALGORITHMS: dict[str, Algorithm] = {
    "allgather": allgather,
    "allgatherv": allgatherv,
    "allreduce": allreduce,
    "alltoall": alltoall,
    "alltoallv": linear.alltoallv,
    "barrier": binomial.barrier,
    "bcast": binomial.bcast,
    "gather": gather,
    "reduce": binomial.reduce,
    "reduce_scatter": binomial.reduce_scatter,
    "reduce_scatter_block": linear.in_blocks(binomial.reduce_scatter),
    "scatter": scatter,
}


class Tuned(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        if comm.is_inter or comm.size == 1:
            raise Declined("intercomm" if comm.is_inter else "comm is too small")
        module = ScheduleModule(comm, blocking=_ALGORITHMS)
        return Offer(self.process.variables.get(PRIORITY), module, "an intracommunicator of several ranks")


COMPONENT = Tuned
