"""The count of earlier peers on the package also stops at a peer whose job rank equals the local rank.

That is harmless while each node holds a consecutive block of ranks. Commit 88077e12c7 removed the comparison
on main, and the 5.0 series still has it.
"""

from mpibed_runtime.core.process import Process
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mtl.ofi.package_rank import is_own_entry


def matches_job_or_local_rank(process: Process, peer: int) -> bool:
    return peer in (process.pmix.rank, process.pmix.world.start + process.pmix.local_rank)


DEFECT = Defect(
    summary="The package rank is cut short at a peer whose job rank equals this process's local rank",
    issue="https://github.com/open-mpi/ompi/commit/88077e12c7",
    affected=(">=5.0.0rc13,<5.1",),
    replaces=is_own_entry,
    by=matches_job_or_local_rank,
)
