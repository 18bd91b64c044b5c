"""mpirun cut the command line at `--`, and meant to add the rest to the last program that it had found.

If the rest was the program, it found none. Fixed by PRRTE commit eabc861f2f.
"""

from collections.abc import Callable, Sequence

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.options.parser import read_programs
from mpibed_runtime.series.placement import PlacementProfile


def read_up_to_the_marker(
    read: Callable[..., tuple[Program, ...]], argv: Sequence[str], profile: PlacementProfile
) -> tuple[Program, ...]:
    marker = argv.index("--") if "--" in argv else len(argv)
    *others, last = read(argv[:marker], profile)
    return (*others, last._replace(argv=(*last.argv, *argv[marker + 1 :])))


DEFECT = Defect(
    summary="Programs are looked for only before --",
    issue="https://github.com/openpmix/prrte/pull/1855",
    affected=(">=5.0.0,<5.0.2",),
    wraps={read_programs: read_up_to_the_marker},
)
