"""The range of a Fortran real is taken from its largest value alone.

Its smallest normal value is one power of ten less extreme, and RANGE counts that too. Fixed by commit
9b3bdf70b.
"""

from collections.abc import Callable

from mpibed_runtime.api.datatype import fortran_kinds
from mpibed_runtime.defects.registry import Defect

Kinds = list[tuple[int, int, str]]


def by_largest_value(kinds_of: Callable[[str], Kinds], combiner: str) -> Kinds:
    if combiner == "F90_INTEGER":
        return kinds_of(combiner)
    return [(precision, exponents + 1, name) for precision, exponents, name in kinds_of(combiner)]


DEFECT = Defect(
    summary="MPI_Type_create_f90_real credits each kind with one more power of ten than it has",
    wraps={fortran_kinds: by_largest_value},
    affected=("<3.1.4",),
    issue="https://github.com/open-mpi/ompi/pull/6194",
)
