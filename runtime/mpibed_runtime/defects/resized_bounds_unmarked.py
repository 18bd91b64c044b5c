"""MPI_Type_create_resized moves the bounds, but does not mark them as the user's.

A type that is built on it then has its extent rounded up to the alignment. Fixed by commit 82f76a93a.
"""

from collections.abc import Callable

from mpibed_runtime.core.datatype import Typemap
from mpibed_runtime.core.datatype.constructors import resized
from mpibed_runtime.defects.registry import Defect


def without_marks(resize: Callable[..., Typemap], old: Typemap, lb: int, extent: int) -> Typemap:
    new = resize(old, lb, extent)
    new.sets_lb, new.sets_ub = old.sets_lb, old.sets_ub
    return new


DEFECT = Defect(
    summary="the bounds of a resized type do not hold in the types that are built on it",
    wraps={resized: without_marks},
    affected=("<4.0.6",),
    issue="https://github.com/open-mpi/ompi/pull/8096",
)
