"""The linear MPI_Alltoallv decides by a block's count, not by its bytes, whether it needs a message.

Items of an empty datatype then make a message on one side only, which a later call takes for its own. Fixed
by commit ec4223666.
"""

from mpibed_runtime.api.caller import caller_arguments
from mpibed_runtime.coll.algorithms import linear
from mpibed_runtime.coll.algorithms.buffers import deliver
from mpibed_runtime.coll.base.schedule import Channel, Schedule
from mpibed_runtime.core.collectives import Views
from mpibed_runtime.defects.registry import Defect


def by_count(channel: Channel, sends: Views, recvs: Views) -> Schedule:
    given = caller_arguments(channel.comm)
    if not given or given.send.in_place or channel.tag != Channel.blocking(channel.comm, "alltoallv").tag:
        yield from linear.alltoallv.correct(channel, sends, recvs)
        return
    deliver(sends[channel.rank], recvs[channel.rank])
    peers = [peer for peer in range(channel.size) if peer != channel.rank]
    receives = [channel.recv(recvs[peer], peer) for peer in peers if given.recv.counts[peer]]
    yield receives + [channel.send(sends[peer], peer) for peer in peers if given.send.counts[peer]]


DEFECT = Defect(
    summary="the linear MPI_Alltoallv sends a message for items of an empty datatype",
    replaces=linear.alltoallv,
    by=by_count,
    affected=(">=4.1.6rc1,<5.0.3rc1",),
    issue="https://github.com/open-mpi/ompi/pull/12198",
)
