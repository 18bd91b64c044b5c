"""Applying an info stores only the values that a subscriber changed.

dup_with_info and split_type apply the info before the pml subscribes and before coll reads it, so
both lose their keys. Came with commit a93ae640b4; fixed by 344129d773.
"""

from mpibed_runtime.core.info import Info
from mpibed_runtime.core.subscribers import Call, Hints, take_info
from mpibed_runtime.defects.registry import Defect


def store_changed_values(hints: Hints, info: Info, call: Call) -> None:
    for key, requested in info.items():
        answer = hints.inform(key, requested)
        # Open MPI compared only as many characters as the requested value has.
        if answer is not None and not answer.startswith(requested):
            hints.stored.set(key, answer)


DEFECT = Defect(
    summary="dup_with_info and split_type drop the info keys that have no subscriber yet",
    replaces=take_info,
    by=store_changed_values,
    affected=(">=5.0.0rc4,<5.0.4rc1",),
    issue="https://github.com/open-mpi/ompi/issues/10335",
)
