"""After each rank, a mapper checks the node, and learns among other things that it is now full.

The sequential mapper took that answer for a failure. Fixed by PRRTE commit 693abfb3a5.
"""

from collections.abc import Callable

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps.placement import JobNode
from mpibed_runtime.launch.rmaps.prrte.binding import Binder
from mpibed_runtime.launch.rmaps.prrte.mapping import map_next_in_sequence


def full_is_a_failure(place: Callable[..., bool], binder: Binder, index: int, node: JobNode) -> bool:
    return place(binder, index, node) and (node.free_slots != 0 or bool(binder.policy.oversubscribe))


DEFECT = Defect(
    summary="The sequential mapper fails when a rank takes a node's last slot",
    issue="https://github.com/open-mpi/ompi/issues/12102",
    affected=(">=5.0.0,<5.0.2",),
    wraps={map_next_in_sequence: full_is_a_failure},
)
