"""MPI_Dist_graph_create sends edges on a fixed tag, which nonblocking collectives also get in their turn.

Right after the edges, the ranks agree on the new communicator with a nonblocking allreduce. When that has the
same tag, a rank that still waits for edges from any source may take a faster rank's part of the allreduce,
which then never ends. It is a race. Fixed by commit 69cc512b62.
"""

from mpibed_runtime.core.communicator import Communicator, nonblocking_tag
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mpi.topologies import edge_tag

# Open MPI 5.0 used -50, and counts its nonblocking tags down from -33.
_EDGE_TAG = nonblocking_tag(50 - 33)


def fixed_tag(comm: Communicator) -> int:
    return _EDGE_TAG


DEFECT = Defect(
    summary="MPI_Dist_graph_create uses a fixed tag from the range of the nonblocking collectives",
    replaces=edge_tag,
    by=fixed_tag,
    affected=("<5.0.11",),
    issue="https://github.com/open-mpi/ompi/issues/13918",
)
