"""ompio does not know MPI_DISPLACEMENT_CURRENT, and takes its value for a number of bytes.

Fixed by commit 36f82a1c4.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mpi.file import File


def as_given(file: File, displacement: int) -> int:
    return displacement


DEFECT = Defect(
    summary="MPI_DISPLACEMENT_CURRENT is taken for a number of bytes",
    replaces=File.start_of_view,
    by=as_given,
    affected=("<4.1.1rc1",),
    issue="https://github.com/open-mpi/ompi/pull/8443",
)
