"""MPI_Alltoallv in place sizes its temporary buffer by the rank's own block.

If that is empty, it concludes that there is nothing to exchange. The overflow of that buffer by a larger
block is not modelled. Fixed by commit ac98b329c.
"""

from mpibed_runtime.api.caller import caller_arguments
from mpibed_runtime.coll.algorithms import exchange, linear
from mpibed_runtime.coll.base.schedule import Algorithm, Channel, Schedule
from mpibed_runtime.core.collectives import Views
from mpibed_runtime.defects.registry import Defect


def unless_own_block_is_empty(algorithm: Algorithm, channel: Channel, sends: Views, recvs: Views) -> Schedule:
    given = caller_arguments(channel.comm)
    is_alltoallv = channel.tag == Channel.blocking(channel.comm, "alltoallv").tag
    if given and is_alltoallv and given.send.in_place and not recvs[channel.rank]:
        return iter(())
    return algorithm(channel, sends, recvs)


DEFECT = Defect(
    summary="MPI_Alltoallv in place returns at once on a rank whose own block is empty",
    wraps=dict.fromkeys((linear.alltoallv, exchange.pairwise_alltoallv), unless_own_block_is_empty),
    affected=(">=4.1.2rc3,<4.1.3rc1",),
    issue="https://github.com/open-mpi/ompi/pull/10073",
)
