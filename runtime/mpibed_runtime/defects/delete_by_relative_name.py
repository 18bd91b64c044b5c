"""ompio keeps a file's name as it was given, for MPI_MODE_DELETE_ON_CLOSE.

A relative one means another file once the program has changed its directory. Fixed by commit e4cfa818a.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.io.ompio.module import path_to_delete


def as_given(name: str) -> str:
    return name


DEFECT = Defect(
    summary="a file is deleted on closing by its name relative to the directory of that moment",
    replaces=path_to_delete,
    by=as_given,
    affected=("<4.1.3rc1",),
    issue="https://github.com/open-mpi/ompi/issues/9924",
)
