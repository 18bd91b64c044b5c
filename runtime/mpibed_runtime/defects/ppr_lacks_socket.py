"""5.0 renamed "socket" to "package", and translated the old word only at the start of --map-by.

The resources that a ppr pattern may name on the command line included neither "socket" nor "skt". Fixed by
PRRTE commit cd20892c49.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps.prrte.directives import pattern_levels
from mpibed_runtime.topology import Level


def without_old_words() -> dict[str, Level]:
    return {name: level for name, level in pattern_levels.correct().items() if name not in ("socket", "skt")}


DEFECT = Defect(
    summary="The resources of a ppr pattern lack 4.1's words for a package",
    issue="https://github.com/open-mpi/ompi/issues/12852",
    affected=(">=5.0.0,<5.0.6",),
    replaces=pattern_levels,
    by=without_old_words,
)
