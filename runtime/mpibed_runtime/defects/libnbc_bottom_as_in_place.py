"""coll/libnbc takes a call whose two buffer pointers are equal for one in place, even at MPI_BOTTOM.

With MPI_BOTTOM the addresses are in the datatypes, so the two sides may well be different memory. libnbc then
ignores one of them. A reduction has one datatype for both, so it comes to no harm.
Fixed by commit bbb917e3b6.
"""

from collections.abc import Callable
from typing import Any

from mpibed_runtime.api.caller import caller_arguments
from mpibed_runtime.coll.algorithms.buffers import blocks, copied
from mpibed_runtime.coll.base.schedule import Algorithm, ScheduleModule
from mpibed_runtime.coll.libnbc import LibnbcModule
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.request import Request
from mpibed_runtime.defects.registry import Defect


def compare_pointers(
    start: Callable[..., Request], module: ScheduleModule, slot: str, algorithm: Algorithm, *arguments: Any
) -> Request:
    comm = module.comm
    given = caller_arguments(comm)
    pointers_are_equal = given and given.send.at_bottom and given.recv.at_bottom
    if pointers_are_equal and isinstance(module, LibnbcModule) and not comm.is_inter:
        arguments = (*_in_place(comm, slot, *arguments[:2]), *arguments[2:])
    return start(module, slot, algorithm, *arguments)


def _in_place(comm: Communicator, slot: str, send: Any, recv: Any) -> tuple[Any, Any]:
    """Give the two buffers with which a slot works in place."""
    match slot:
        case "ialltoall":
            return copied(recv), recv
        case "ialltoallv" | "ialltoallw":
            return [copied(block) for block in recv], recv
        case "iallgather" | "igather":
            return blocks(recv, comm.size)[comm.rank], recv
        case "iallgatherv" | "igatherv":
            return recv[comm.rank], recv
        case "iscatter":
            return send, copied(blocks(send, comm.size)[comm.rank])
        case "iscatterv":
            return send, copied(send[comm.rank])
    return send, recv


DEFECT = Defect(
    summary="coll/libnbc takes MPI_BOTTOM as both buffers for MPI_IN_PLACE",
    wraps={ScheduleModule.start: compare_pointers},
    affected=("<4.1.3rc1",),
    issue="https://github.com/open-mpi/ompi/issues/9650",
)
