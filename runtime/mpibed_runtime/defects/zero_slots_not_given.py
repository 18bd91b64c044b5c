"""--host marked a host's slots as given only if their number was above zero.

A host without that mark gets one slot for each core. Hostfiles have a parser of their own, which was right.
Fixed by commit a4a388797d.
"""

from collections.abc import Callable, Sequence

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.rmaps.allocation import dash_host_entries
from mpibed_runtime.launch.rmaps.hostfile import HostEntry
from mpibed_runtime.series.placement import PlacementProfile


def only_positive_counts(
    programs: Sequence[Program], profile: PlacementProfile, canonical: Callable[[str], str]
) -> list[HostEntry]:
    entries = dash_host_entries.correct(programs, profile, canonical)
    marked = {canonical(entry.name) for entry in entries if entry.slots}
    return [entry if canonical(entry.name) in marked else entry._replace(slots=None) for entry in entries]


DEFECT = Defect(
    summary="--host takes a count of 0 slots for no count at all",
    issue="https://github.com/open-mpi/ompi/pull/9234",
    affected=("<4.1.2",),
    replaces=dash_host_entries,
    by=only_positive_counts,
)
