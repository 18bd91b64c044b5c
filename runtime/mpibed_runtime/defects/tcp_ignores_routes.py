"""btl/tcp uses each NIC whose subnet fits, without asking the kernel whether it sends by that NIC.

With two NICs in one subnet and ordinary routes, the second one's packets leave by the first. A peer that
filters reverse paths drops them. 5.0 asks only if it was built with libnl, as conda-forge's is from 5.0.6 on.
"""

from mpibed_runtime.btl.tcp.addresses import Interface
from mpibed_runtime.btl.tcp.interfaces import follow_routes
from mpibed_runtime.core.process import Process
from mpibed_runtime.defects.registry import Defect


def all_as_routed(process: Process, chosen: list[Interface]) -> list[Interface]:
    return chosen


DEFECT = Defect(
    summary="btl/tcp uses a NIC that the node's routes do not send by",
    issue="https://github.com/open-mpi/ompi/issues/5818",
    affected=("<5.0.6",),
    replaces=follow_routes,
    by=all_as_routed,
)
