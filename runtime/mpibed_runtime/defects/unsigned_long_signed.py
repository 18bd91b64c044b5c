"""The functions of the predefined operations on MPI_UNSIGNED_LONG are written for a signed long.

Only MPI_MAX and MPI_MIN show it. Fixed by commit 6f5f8fc18.
"""

from collections.abc import Callable

from mpibed_runtime.core.datatype import PREDEFINED, Typemap
from mpibed_runtime.core.op import Apply, PredefinedOp, on_numbers
from mpibed_runtime.defects.registry import Defect


def as_signed(bind: Callable[..., Apply], op: PredefinedOp, datatype: Typemap) -> Apply:
    return bind(op, PREDEFINED["LONG"] if datatype.name == "MPI_UNSIGNED_LONG" else datatype)


DEFECT = Defect(
    summary="the predefined operations read an MPI_UNSIGNED_LONG as signed",
    wraps={on_numbers: as_signed},
    affected=(">=4.1.2rc1,<4.1.5rc1",),
    issue="https://github.com/open-mpi/ompi/pull/10538",
)
