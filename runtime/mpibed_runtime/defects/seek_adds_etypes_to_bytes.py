"""MPI_File_seek turns the offset into bytes, and then adds the current position, which counts etypes.

Fixed by commit d72d39bfe.
"""

from collections.abc import Callable

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.io import SEEK_CUR, SEEK_SET
from mpibed_runtime.mpi.file import File


def in_mixed_units(seek: Callable[..., None], file: File, offset: int, whence: int) -> None:
    if whence == SEEK_CUR:
        unit = file.view.unit
        offset, whence = (offset * unit + file.position // unit) // unit, SEEK_SET
    seek(file, offset, whence)


DEFECT = Defect(
    summary="a seek from the current position adds etypes to bytes",
    wraps={File.seek: in_mixed_units},
    affected=(">=4.0.0,<4.0.2",),
    issue="https://github.com/open-mpi/ompi/issues/6858",
)
