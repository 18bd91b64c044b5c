"""MPI_Parrived makes no exception for a null or an inactive request.

A null request fails the check of the request's type. A receive that was never started has no partition
marked as arrived, so it reports false. Fixed by commit 6568e7b01c.
"""

from mpibed_runtime.api.partitioned import PartitionedReceive
from mpibed_runtime.api.request import Prequest, partition_has_arrived
from mpibed_runtime.defects.registry import Defect


def always_ask_the_request(request: Prequest, partition: int) -> bool:
    receive = request._persistent
    if isinstance(receive, PartitionedReceive) and not receive.was_started:
        return False
    return receive.has_arrived(partition)


DEFECT = Defect(
    summary="MPI_Parrived rejects a null request, and reports false for one that was never started",
    replaces=partition_has_arrived,
    by=always_ask_the_request,
    affected=(">=5.0.0,<5.0.11",),
    issue="https://github.com/open-mpi/ompi/issues/14003",
)
