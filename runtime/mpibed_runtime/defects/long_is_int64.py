"""MPI_LONG is only another name for the integer of its size.

So external32 cannot tell it from MPI_INT64_T, and does not narrow it to 4 bytes. Fixed by commit 7988fb9be.
"""

from collections.abc import Callable

from mpibed_runtime.api.external32 import external_code
from mpibed_runtime.core.datatype import Typemap
from mpibed_runtime.defects.registry import Defect


def as_fixed_size(code_of: Callable[[Typemap, str], str], basic: Typemap, native: str) -> str:
    return native if basic.name in ("MPI_LONG", "MPI_UNSIGNED_LONG") else code_of(basic, native)


DEFECT = Defect(
    summary="MPI_LONG keeps its 8 bytes in external32",
    wraps={external_code: as_fixed_size},
    affected=("<4.1.2rc1",),
    issue="https://github.com/open-mpi/ompi/pull/9093",
)
