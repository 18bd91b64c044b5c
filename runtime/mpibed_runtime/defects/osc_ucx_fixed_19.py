"""The first attempt at a fix (commit c2e6cd991c) copies pml/ucx's rule: 19 where only the transports match.

19 makes pml/ucx lose to ob1's 20. But osc/ucx competes with osc/pt2pt, which bids 10, so it still wins.
The fix also ignores a priority that the user has set.
"""

from mpibed_runtime.core.process import Process
from mpibed_runtime.core.selection import Offer
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.osc import ucx
from mpibed_runtime.pml.ucx_support import SupportLevel


def _as_pml_ucx_does(process: Process) -> Offer:
    level = ucx.required_support(process)
    priority = process.variables.get(ucx.PRIORITY) if level is SupportLevel.DEVICES else 19
    return ucx.announced(process, priority, level)


DEFECT = Defect(
    summary="a rejected fix: osc/ucx drops to 19, which still beats osc/pt2pt",
    replaces=ucx.priority_on_this_hardware,
    by=_as_pml_ucx_does,
    issue="https://github.com/open-mpi/ompi/pull/10448",
)
