"""MPI_Testany makes a persistent request inactive, and returns before it has looked at its error.

Fixed by commit 1054b5977.
"""

from collections.abc import Callable, Sequence
from typing import Any

from mpibed_runtime.api.request import Request, Select, Take, take_any
from mpibed_runtime.api.status import Status
from mpibed_runtime.core.errors import MpiError
from mpibed_runtime.core.request import test_some
from mpibed_runtime.defects.registry import Defect


def return_early(
    inner: Callable[..., Any], requests: Sequence[Request], status: Status | None, select: Select, take: Take
) -> Any:
    def take_unchecked(request: Request, status: Status | None) -> Any:
        try:
            return take(request, status)
        except MpiError:
            if request._target and request._target.persistent:
                return None
            raise

    return inner(requests, status, select, take_unchecked if select is test_some else take)


DEFECT = Defect(
    summary="MPI_Testany does not look at the error of a persistent request",
    wraps={take_any: return_early},
    affected=("<5.0.10rc1",),
    issue="https://github.com/open-mpi/ompi/issues/13432",
)
