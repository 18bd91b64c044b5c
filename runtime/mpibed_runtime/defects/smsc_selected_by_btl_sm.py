"""smsc selection ran only as part of btl/sm's initialisation, and only ob1 initialised the BTLs.

Without btl/sm, a component that wants single copy has to select it itself. That is after the one commit,
so its modex record never reaches the peers. Fixed in PR 10912 by selecting in common start-up.
"""

from mpibed_runtime.btl.base import Bml
from mpibed_runtime.core.process import Process
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mpi.startup import select_transports
from mpibed_runtime.pml.base import Pml
from mpibed_runtime.pml.selection import PmlFramework
from mpibed_runtime.smsc.base import SmscFramework


def select_smsc_only_with_btl_sm(process: Process) -> Pml:
    pml = process.state(PmlFramework).select()
    if "sm" in process.state(Bml).btls:
        process.state(SmscFramework).select()
    return pml


DEFECT = Defect(
    summary="Only btl/sm selects smsc, so without it a late selection is never committed to the modex",
    issue="https://github.com/open-mpi/ompi/issues/10342",
    affected=(">=5.0.0rc3,<5.0.0rc9",),
    replaces=select_transports,
    by=select_smsc_only_with_btl_sm,
)
