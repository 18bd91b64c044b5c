"""The exchange of modex records during start-up (ompi/runtime/ompi_mpi_init.c).

A rank's record is all that its components have put, such as their addresses. By default one fence brings
every record to every node. Two variables trade that for a quicker start, and records are then fetched as
they are needed.
"""

from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.variables import Variables

from .client import Client

COLLECT_DATA = Parameter(
    "pmix_base_collect_data", True, "Bring every rank's modex record to every node in the start-up fence"
)
ASYNC_MODEX = Parameter(
    "pmix_base_async_modex", False, "Do not wait for the start-up fence; fetch modex records on demand"
)


def collects(variables: Variables) -> bool:
    return variables.get(COLLECT_DATA)


def exchange(pmix: Client, variables: Variables) -> None:
    """Commit this rank's record, then fence.

    An asynchronous modex does not wait for the fence. If it does not collect either, it needs no fence.
    """
    pmix.commit()
    wait = not variables.get(ASYNC_MODEX)
    if wait or collects(variables):
        pmix.fence(collects(variables), wait)
