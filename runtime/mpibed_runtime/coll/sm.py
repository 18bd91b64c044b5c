"""coll/sm: collectives within a node, whose data goes through a shared segment.

Each rank writes only its own area of the segment. Empty messages say when an area is full and when it is
free again. Open MPI spins on flags instead, but Python has no memory fences to make flags safe on every CPU,
and a rank that waits for a message can sleep.
"""

from mpibed_runtime.coll.algorithms import linear
from mpibed_runtime.coll.algorithms.buffers import blocks, deliver, segments
from mpibed_runtime.coll.base.component import Component, Module, Offer, disqualified, volunteered
from mpibed_runtime.coll.base.schedule import Channel, run
from mpibed_runtime.core.collectives import NOTHING
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.memory import SharedSegment
from mpibed_runtime.core.op import Reduction
from mpibed_runtime.mca.parameter import Parameter

PRIORITY = Parameter("coll_sm_priority", 0, "Priority of the sm coll component")

AREA_SIZE = 128 * 1024


class SmModule(Module):
    def __init__(self, comm: Communicator) -> None:
        super().__init__(comm)
        self._areas: list[memoryview] = []

    def module_enable(self) -> None:
        self.keep_previous("reduce")

    def barrier(self) -> None:
        run(linear.barrier(Channel.blocking(self.comm, "barrier")))

    def bcast(self, data: memoryview, root: int) -> None:
        self._spread(self._attached("bcast"), data, root)

    def reduce(self, send: memoryview, recv: memoryview, op: Reduction, root: int) -> None:
        self._combine(self._attached("reduce"), send, recv, op, root)

    def allreduce(self, send: memoryview, recv: memoryview, op: Reduction) -> None:
        channel = self._attached("allreduce")
        self._combine(channel, send, recv, op, 0)
        self._spread(channel, recv, 0)

    def _attached(self, operation: str) -> Channel:
        """Map the segment on first use, as most communicators never need it, and give the channel."""
        channel = Channel.blocking(self.comm, operation)
        if not self._areas:
            segment = SharedSegment(self.comm, "coll_sm", AREA_SIZE * self.comm.size)
            run(linear.barrier(channel))
            if self.comm.rank == 0:
                segment.unlink()
            self._areas = blocks(segment.memory, self.comm.size)
        return channel

    def _spread(self, channel: Channel, data: memoryview, root: int) -> None:
        for segment in segments(len(data), AREA_SIZE):
            part = data[segment]
            area = self._areas[root][: len(part)]
            if channel.rank == root:
                deliver(part, area)
            run(linear.bcast(channel, NOTHING, root))  # the root's area is full
            if channel.rank != root:
                deliver(area, part)
            run(linear.gather(channel, NOTHING, NOTHING, root))  # every rank has read it

    def _combine(
        self, channel: Channel, send: memoryview, recv: memoryview, op: Reduction, root: int
    ) -> None:
        if op.itemsize > AREA_SIZE:
            self.previous["reduce"](send, recv, op, root)
            return
        for segment in segments(len(send), AREA_SIZE, op.itemsize):
            part, total = send[segment], recv[segment]
            deliver(part, self._areas[channel.rank])
            run(linear.gather(channel, NOTHING, NOTHING, root))  # every area is full
            if channel.rank == root:
                last, *earlier = (area[: len(part)] for area in reversed(self._areas))
                deliver(last, total)
                for area in earlier:
                    op.apply(area, total)
            run(linear.bcast(channel, NOTHING, root))  # the root has read them


class CollSm(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        if comm.is_inter or comm.size == 1 or not comm.on_one_node:
            raise disqualified("sm", comm, "intercomm, comm is too small, or not all peers local")
        return volunteered(
            "sm", self.process.variables.get(PRIORITY), SmModule(comm), "all ranks share a node"
        )


COMPONENT = CollSm
