"""mpirun accepted --app, and nothing read the file. Fixed by PRRTE commit ea14e134f2."""

from collections.abc import Sequence

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.options.parser import with_appfile
from mpibed_runtime.series.placement import PlacementProfile


def as_typed(argv: Sequence[str], profile: PlacementProfile) -> Sequence[str]:
    return argv


DEFECT = Defect(
    summary="The file of --app is never read",
    issue="https://github.com/open-mpi/ompi/issues/12375",
    affected=(">=5.0.0,<5.0.3",),
    replaces=with_appfile,
    by=as_typed,
)
