"""HAN's pipelined allreduce tests for MPI_IN_PLACE in the first segment only.

For each later segment it adds the offset to the send pointer. MPI_IN_PLACE is the address 1, so the
reduction reads from memory that is not mapped. Fixed by commit 17c8a1b03a.
"""

from mpibed_runtime.api.buffer import IN_PLACE
from mpibed_runtime.api.caller import caller_arguments
from mpibed_runtime.api.memory import view_at
from mpibed_runtime.coll.han.module import HanModule
from mpibed_runtime.defects.registry import Defect


def offset_from_send_pointer(module: HanModule, send: memoryview, pipeline: list[slice]) -> list[memoryview]:
    given = caller_arguments(module.comm)
    as_given = view_at(IN_PLACE, len(send)) if given and given.send.in_place else send
    first, *later = pipeline
    return [send[first], *(as_given[segment] for segment in later)]


DEFECT = Defect(
    summary="HAN's allreduce adds a segment's offset to MPI_IN_PLACE, as if that were a buffer",
    replaces=HanModule.send_segments,
    by=offset_from_send_pointer,
    affected=(">=4.1.0,<4.1.6rc1",),
    issue="https://github.com/open-mpi/ompi/issues/11473",
)
