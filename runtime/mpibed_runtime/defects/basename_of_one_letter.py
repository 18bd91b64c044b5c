"""opal_basename strips trailing slashes down to the first character, and takes getting there for the root.

So a name of one character becomes "/", which sharedfp/sm then uses in the name of its lock. Fixed by commit
ee6d200468, which the 4.1 series never got.
"""

import os
from collections.abc import Callable

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.io.ompio.sharedfp import base_name


def root_if_one_is_left(inner: Callable[[str], str], name: str) -> str:
    return os.sep if len(name.rstrip(os.sep)) <= 1 else inner(name)


DEFECT = Defect(
    summary="the base name of a one-letter file is taken to be /, so its shared pointer gets no lock",
    wraps={base_name: root_if_one_is_left},
    affected=(">=4.1.3,<5.0.4rc1",),
    issue="https://github.com/open-mpi/ompi/issues/12619",
)
