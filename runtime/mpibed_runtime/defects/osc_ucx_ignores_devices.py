"""osc/ucx never looks at the UCX support level, although pml/ucx does.

On Omni-Path it therefore outbids osc/pt2pt. Upstream never found why the data was then wrong, so the
runtime shows the selection alone.
"""

from mpibed_runtime.core.process import Process
from mpibed_runtime.core.selection import Offer
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.osc import ucx


def _always_in_full(process: Process) -> Offer:
    return Offer(process.variables.get(ucx.PRIORITY), f"the value of {ucx.PRIORITY.name}, on any hardware")


DEFECT = Defect(
    summary="osc/ucx bids in full on hardware that UCX is not meant for",
    replaces=ucx.priority_on_this_hardware,
    by=_always_in_full,
    affected=(">=4.0.0,<4.1.5rc1", ">=5.0.0rc1,<5.0.0rc8"),
    issue="https://github.com/open-mpi/ompi/issues/10433",
)
