"""MPI_Init_thread detects an invalid argument by comparing it with the level that it went on to use.

OMPI_MPI_THREAD_LEVEL also makes the two differ, so a valid override counts as a bad argument. Errors in
MPI_Init_thread always go to MPI_ERRORS_ARE_FATAL. MPI_Init has no such check. Fixed by commit defea5f181.
"""

from collections.abc import Callable

from mpibed_runtime.api.comm import COMM_SELF
from mpibed_runtime.api.environment import initialize_with_threads
from mpibed_runtime.api.errhandler import ERRORS_ARE_FATAL
from mpibed_runtime.core.errors import ErrorClass
from mpibed_runtime.core.process import Process
from mpibed_runtime.defects.registry import Defect


def reject_a_changed_level(initialize: Callable[..., int], process: Process, required: int) -> int:
    provided = initialize(process, required)
    if provided != required:
        ERRORS_ARE_FATAL._object.function(COMM_SELF, int(ErrorClass.ARG), "Init_thread")
    return provided


DEFECT = Defect(
    summary="MPI_Init_thread takes a level that OMPI_MPI_THREAD_LEVEL overrides for an invalid argument",
    wraps={initialize_with_threads: reject_a_changed_level},
    affected=(">=5.0.0,<5.0.9rc1",),
    issue="https://github.com/open-mpi/ompi/pull/13329",
)
