"""A rejected fix for comm-info-dropped: copy the info into the new communicator, then apply it as before.

The keys arrive, but those that nobody uses are not marked as hidden. dup_with_info later removes the keys
that nobody read. split_type returns before that point, so its Get_info shows them all.
"""

from mpibed_runtime.core.info import Info
from mpibed_runtime.core.subscribers import Call, Hints, take_info
from mpibed_runtime.defects.comm_info_dropped import store_changed_values
from mpibed_runtime.defects.registry import Defect


def copy_then_apply(hints: Hints, info: Info, call: Call) -> None:
    if call == "dup_with_info":
        hints.copy(info)
    elif call == "split_type":
        for key, value in info.items():
            hints.stored.set(key, value)
    store_changed_values(hints, info, call)


DEFECT = Defect(
    summary="the info is copied as it is, so Get_info shows keys that were ignored",
    replaces=take_info,
    by=copy_then_apply,
    issue="https://github.com/open-mpi/ompi/pull/11823",
)
