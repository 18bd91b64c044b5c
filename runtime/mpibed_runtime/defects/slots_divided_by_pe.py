"""A job with no -n got its slots divided by PE, as if a slot were a CPU. Fixed by PRRTE commit d7ec2df71b."""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps.policy import Policy
from mpibed_runtime.launch.rmaps.prrte.mapping import Slots, ranks_that_fit


def slots_as_cpus(policy: Policy, slots: Slots) -> int:
    return max(1, sum(slots.values()) // max(1, policy.cpus_per_rank))


DEFECT = Defect(
    summary="Without -n, the number of ranks is that of the slots divided by PE",
    issue="https://github.com/openpmix/prrte/pull/2085",
    affected=(">=5.0.0,<5.0.7",),
    replaces=ranks_that_fit,
    by=slots_as_cpus,
)
