"""MPI_Testall with statuses looks for a request that succeeded, where it should look for one that failed.

The binding then goes through the requests for an error to report. So a failure is seen only beside a
success. Fixed by commit 96cda3cdc.
"""

from collections.abc import Callable, Sequence
from typing import Any

from mpibed_runtime.api.handle import RequestError
from mpibed_runtime.api.request import Request, Statuses, Take, take_all
from mpibed_runtime.core.request import test_all
from mpibed_runtime.defects.registry import Defect

Outcome = tuple[bool, list[Any] | None]


def only_beside_a_success(
    inner: Callable[..., Outcome], requests: Sequence[Request], statuses: Statuses, are_done: Any, take: Take
) -> Outcome:
    active = [pending for request in requests if (pending := Request._checked(request)._pending)]
    try:
        return inner(requests, statuses, are_done, take)
    except RequestError:
        if are_done is test_all and statuses is not None and all(pending.error for pending in active):
            return True, [None] * len(requests)
        raise


DEFECT = Defect(
    summary="MPI_Testall with statuses reports a failed request only if another one succeeded",
    wraps={take_all: only_beside_a_success},
    affected=(">=5.0.10rc1,<5.0.11rc1",),
    issue="https://github.com/open-mpi/ompi/issues/13967",
)
