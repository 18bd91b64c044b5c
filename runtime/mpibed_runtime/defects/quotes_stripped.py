"""mpirun worked on a copy of its command line in which each word had lost a double quote at either end.

That was meant for the values of MCA options, but the programs' arguments came from the same copy. Fixed by
PRRTE commit 8b027da89c.
"""

from collections.abc import Callable, Sequence

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.options.parser import with_appfile
from mpibed_runtime.series.placement import PlacementProfile


def strip_every_word(
    expand: Callable[..., Sequence[str]], argv: Sequence[str], profile: PlacementProfile
) -> Sequence[str]:
    return expand([word.removeprefix('"').removesuffix('"') for word in argv], profile)


DEFECT = Defect(
    summary="Double quotes are stripped from the ends of every word of the command line",
    issue="https://github.com/open-mpi/ompi/issues/12623",
    affected=(">=5.0.0,<5.0.4",),
    wraps={with_appfile: strip_every_word},
)
