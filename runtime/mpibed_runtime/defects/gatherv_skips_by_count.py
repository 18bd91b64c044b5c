"""coll/basic's MPI_Gatherv decides by a block's count, not by its bytes, whether it needs a message.

Items of an empty datatype then make a message on one side only, which a later call takes for its own.
Fixed by commit 5658e458d6.
"""

from mpibed_runtime.api.caller import caller_arguments
from mpibed_runtime.coll.algorithms import linear
from mpibed_runtime.coll.algorithms.buffers import deliver
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.collectives import Views
from mpibed_runtime.defects.registry import Defect


def by_count(channel: Channel, send: memoryview, recvs: Views, root: int) -> Schedule:
    given = caller_arguments(channel.comm)
    is_blocking = channel.tag == Channel.blocking(channel.comm, "gatherv").tag
    if not (given and given.operation == "gatherv" and is_blocking):
        yield from linear.gatherv.correct(channel, send, recvs, root)
    elif channel.rank == root:
        deliver(send, recvs[root])
        peers = [peer for peer, count in enumerate(given.recv.counts) if count and peer != root]
        yield [channel.recv(recvs[peer], peer) for peer in peers]
    elif any(given.send.counts):
        yield (channel.send(send, root),)


DEFECT = Defect(
    summary="MPI_Gatherv sends a message for items of an empty datatype",
    replaces=linear.gatherv,
    by=by_count,
    affected=("<5.0.0rc3",),
    issue="https://github.com/open-mpi/ompi/issues/9619",
)
