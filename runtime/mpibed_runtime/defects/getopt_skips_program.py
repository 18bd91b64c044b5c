"""mpirun looked for the end of its options only after getopt had returned one.

GNU getopt skips words that are no options. So if the program came first, the first option that it returned
was the program's. Fixed by PRRTE commit 67ef22d23c.
"""

from collections.abc import Callable, Sequence
from itertools import dropwhile

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.options import Option
from mpibed_runtime.launch.options.parser import read_options
from mpibed_runtime.series.placement import PlacementProfile


def from_the_first_dash(
    read: Callable[..., list[Option]], argv: Sequence[str], profile: PlacementProfile
) -> list[Option]:
    return read(list(dropwhile(lambda word: not word.startswith("-"), argv)), profile)


DEFECT = Defect(
    summary="If no option stands before the program, mpirun reads the program's",
    issue="https://github.com/open-mpi/ompi/issues/12891",
    affected=(">=5.0.0,<5.0.6",),
    wraps={read_options: from_the_first_dash},
)
