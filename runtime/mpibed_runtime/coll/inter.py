"""coll/inter: collectives on an intercommunicator, in which only each group's leader crosses over.

Within a group it uses the collectives of `comm.local`.
"""

from mpibed_runtime.coll.algorithms import intergroup
from mpibed_runtime.coll.algorithms.buffers import scratch
from mpibed_runtime.coll.base.component import Component, Declined, Module, Offer
from mpibed_runtime.coll.base.schedule import Channel, run
from mpibed_runtime.core.collectives import NOTHING, ROOT, Views
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.op import Reduction
from mpibed_runtime.core.request import PROC_NULL
from mpibed_runtime.mca.parameter import Parameter

PRIORITY = Parameter("coll_inter_priority", 40, "Priority of the inter coll component")


class InterModule(Module):
    def __init__(self, comm: Communicator, local: Communicator) -> None:
        super().__init__(comm)
        self._local = local.coll
        self._leads = comm.rank == 0

    def bcast(self, data: memoryview, root: int) -> None:
        if root == ROOT:
            self._channel("bcast").send(data, 0).wait()
        elif root != PROC_NULL:
            self._channel("bcast").recv(data, self._as_leader(root)).wait()
            self._local.bcast(data, 0)

    def scatter(self, send: memoryview, recv: memoryview, root: int) -> None:
        if root == ROOT:
            self._channel("scatter").send(send, 0).wait()
        elif root != PROC_NULL:
            staged = self._staging(len(recv) * self.comm.size)
            self._channel("scatter").recv(staged, self._as_leader(root)).wait()
            self._local.scatter(staged, recv, 0)

    def gather(self, send: memoryview, recv: memoryview, root: int) -> None:
        if root == ROOT:
            self._channel("gather").recv(recv, 0).wait()
        elif root != PROC_NULL:
            self._channel("gather").send(self._gathered(send), self._as_leader(root)).wait()

    def reduce(self, send: memoryview, recv: memoryview, op: Reduction, root: int) -> None:
        if root == ROOT:
            self._channel("reduce").recv(recv, 0).wait()
        elif root != PROC_NULL:
            self._channel("reduce").send(self._reduced(send, op), self._as_leader(root)).wait()

    def allgather(self, send: memoryview, recv: memoryview) -> None:
        self._swap_and_share("allgather", self._gathered(send), recv)

    def allreduce(self, send: memoryview, recv: memoryview, op: Reduction) -> None:
        self._swap_and_share("allreduce", self._reduced(send, op), recv)

    # A leader does not know the sizes of its group's blocks, so these go straight across.

    def gatherv(self, send: memoryview, recvs: Views, root: int) -> None:
        run(intergroup.gatherv(self._channel("gatherv"), send, recvs, root))

    def scatterv(self, sends: Views, recv: memoryview, root: int) -> None:
        run(intergroup.scatterv(self._channel("scatterv"), sends, recv, root))

    def allgatherv(self, send: memoryview, recvs: Views) -> None:
        run(intergroup.allgatherv(self._channel("allgatherv"), send, recvs))

    def _channel(self, operation: str) -> Channel:
        return Channel.blocking(self.comm, operation)

    def _as_leader(self, peer: int) -> int:
        """Give `peer` on the leader. Other ranks get PROC_NULL, so the same call does nothing there."""
        return peer if self._leads else PROC_NULL

    def _staging(self, size: int) -> memoryview:
        return scratch(size) if self._leads else NOTHING

    def _gathered(self, send: memoryview) -> memoryview:
        staged = self._staging(len(send) * self.comm.size)
        self._local.gather(send, staged, 0)
        return staged

    def _reduced(self, send: memoryview, op: Reduction) -> memoryview:
        staged = self._staging(len(send))
        self._local.reduce(send, staged, op, 0)
        return staged

    def _swap_and_share(self, operation: str, staged: memoryview, recv: memoryview) -> None:
        channel, peer = self._channel(operation), self._as_leader(0)
        for request in channel.recv(recv, peer), channel.send(staged, peer):
            request.wait()
        self._local.bcast(recv, 0)


class Inter(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        priority = self.process.variables.get(PRIORITY)
        if comm.local is None:
            raise Declined("not an intercommunicator")
        if priority <= 0:
            raise Declined("priority too low")
        return Offer(priority, InterModule(comm, comm.local), "an intercommunicator")


COMPONENT = Inter
