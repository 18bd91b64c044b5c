"""The daemon's table of options had no --allow-run-as-root, which mpirun passes on whenever it runs as root.

A job on mpirun's own node needs no further daemon, and works. Fixed by PRRTE commit 17627f5a21.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.daemon import ALLOW_ROOT, known_options


def without_allow_root() -> set[str]:
    return known_options.correct() - {ALLOW_ROOT}


DEFECT = Defect(
    summary="The daemon does not know the --allow-run-as-root that mpirun gives it",
    issue="https://github.com/openpmix/prrte/commit/17627f5a21",
    affected=(">=5.0.0,<5.0.3",),
    replaces=known_options,
    by=without_allow_root,
)
