"""MPI_Reduce demands that the root's two buffers differ, even when the count is 0.

A program may then pass null for both. Fixed by commit 97a74afc2.
"""

from mpibed_runtime.api.collective_plans import CollectivePlan, check_root_buffers
from mpibed_runtime.api.specs import BufferRegion
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.defects.registry import Defect


def whatever_the_count(plan: CollectivePlan) -> None:
    (send,), (receive,) = plan.read, plan.written
    if send is not receive and isinstance(send, BufferRegion) and send.address == receive.address:
        raise MpiError(ErrorClass.ARG, "the send buffer is the receive buffer")


DEFECT = Defect(
    summary="MPI_Reduce refuses equal buffers even for a count of 0",
    replaces=check_root_buffers,
    by=whatever_the_count,
    affected=("<4.1.2rc1",),
    issue="https://github.com/open-mpi/ompi/pull/9227",
)
