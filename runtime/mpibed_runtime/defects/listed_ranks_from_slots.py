"""A program with no -n got a rank for each slot, whatever the mapper.

The sequential mapper and the rankfile's would have counted their lines, but found the number set. Fixed by
PRRTE commit 29d38dbe03.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps.policy import Policy
from mpibed_runtime.launch.rmaps.prrte.mapping import mapper_counts_ranks


def never(policy: Policy) -> bool:
    return False


DEFECT = Defect(
    summary="Without -n, a rankfile or a sequence is asked for a rank for each slot",
    issue="https://github.com/openpmix/prrte/pull/2296",
    affected=(">=5.0.0,<5.0.10",),
    replaces=mapper_counts_ranks,
    by=never,
)
