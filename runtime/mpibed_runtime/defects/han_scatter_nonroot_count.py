"""In HAN's scatter, each node's leader hands out its node's data with the send count and type of its call.

Those mean something only at the root. Elsewhere mpi4py passes a count of 0, so the other leaders send empty
blocks, and no receive buffer on their nodes is written. Fixed by commit 27b4fb3eb6.
"""

from collections.abc import Callable

from mpibed_runtime.api.caller import caller_arguments
from mpibed_runtime.coll.han.parameters import USE_SIMPLE
from mpibed_runtime.coll.han.two_level import scatter_within_node
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.defects.registry import Defect


def with_own_send_count(
    scatter: Callable[..., None],
    comm: Communicator,
    low: Communicator,
    node: memoryview,
    recv: memoryview,
    leader: int,
) -> None:
    given = caller_arguments(comm)
    # The simple algorithm is a separate function in Open MPI, and never had the bug.
    if given and not comm.process.variables.get(USE_SIMPLE["scatter"]):
        node = node[: given.send.nbytes * low.size]
    scatter(comm, low, node, recv, leader)


DEFECT = Defect(
    summary="HAN's node leaders scatter with their own send count, which is 0 away from the root",
    wraps={scatter_within_node: with_own_send_count},
    affected=(">=5.0.0,<5.0.3rc1",),
    issue="https://github.com/open-mpi/ompi/issues/12383",
)
