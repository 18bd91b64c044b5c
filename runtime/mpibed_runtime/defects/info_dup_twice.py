"""MPI_Info_dup copies only entries that are marked as used, and leaves the mark off the copies.

Came with the fix for comm-info-dropped; fixed by commit b554a65a3c.
"""

from mpibed_runtime.core.info import Entry, duplicate_entry
from mpibed_runtime.defects.registry import Defect


def duplicate_unmarked(entry: Entry) -> Entry:
    return Entry(entry.value, referenced=False)


DEFECT = Defect(
    summary="a copy of a copy of an info object has lost its keys",
    replaces=duplicate_entry,
    by=duplicate_unmarked,
    affected=(">=5.0.4rc1,<5.0.6rc1",),
    issue="https://github.com/open-mpi/ompi/issues/12742",
)
