"""A job took on the default mapping policy after its ppr pattern had been copied into the mapper's options.

With ppr as the default, the ppr mapper runs with the options' initial pattern, which is no process on each
node. Fixed by PRRTE commit 7a5ca881d6, which swapped the two blocks.
"""

from collections.abc import Callable

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps.policy import Mapper, Policy
from mpibed_runtime.launch.rmaps.prrte.directives import with_defaults


def read_pattern_first(inner: Callable[[Policy, Policy], Policy], policy: Policy, default: Policy) -> Policy:
    pattern = policy.per_object, policy.level
    combined = inner(policy, default)
    if combined.mapper is Mapper.PPR:
        combined.per_object, combined.level = pattern
    return combined


DEFECT = Defect(
    summary="The ppr pattern is read before the default policy is applied, so a default one is empty",
    issue="https://github.com/open-mpi/ompi/issues/12140",
    affected=(">=5.0.0,<5.0.2",),
    wraps={with_defaults: read_pattern_first},
)
