"""MPI_Comm_split_type compares each rank's key with the one before it, but starts at rank 2.

If only the first two ranks are out of order, nobody is reordered. Fixed by commit 579f6a19cc.
"""

from collections.abc import Sequence

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mpi.split import keys_are_in_order


def compare_from_rank_two(keys: Sequence[int]) -> bool:
    return all(keys[rank] >= keys[rank - 1] for rank in range(2, len(keys)))


DEFECT = Defect(
    summary="MPI_Comm_split_type never compares the keys of the first two ranks",
    replaces=keys_are_in_order,
    by=compare_from_rank_two,
    affected=("<4.1.2rc1",),
    issue="https://github.com/open-mpi/ompi/issues/8854",
)
