"""A rejected fix for ucc-needs-all-fallbacks: make the error a verbose message.

The enable still fails, so UCC is still off for every later communicator.
"""

from mpibed_runtime.coll.ucc import UccModule, save_fallbacks
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.defects.ucc_needs_all_fallbacks import save_all_fallbacks


def fail_quietly(module: UccModule) -> None:
    save_all_fallbacks(module, level=1)


DEFECT = Defect(
    summary="coll/ucc still switches itself off when a fallback is missing, but says nothing",
    replaces=save_fallbacks,
    by=fail_quietly,
    issue="https://github.com/open-mpi/ompi/issues/9885",
)
