"""Under a resource manager, --host only chose nodes, and each kept all the slots of the allocation.

Fixed by Open MPI commits 35cf87a1d3 and 1678b69081.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.slurm import usable_slots


def all_that_are_allocated(allocated: int, asked: int | None, by_option: bool) -> int:
    return allocated if by_option else usable_slots.correct(allocated, asked, by_option)


DEFECT = Defect(
    summary="Inside an allocation, the slot counts of --host do not lower those of the allocation",
    issue="https://github.com/open-mpi/ompi/pull/8352",
    affected=("<4.0.6", ">=4.1.0,<4.1.1"),
    replaces=usable_slots,
    by=all_that_are_allocated,
)
