"""coll/ucc fails to enable at the first slot that has no provider yet.

HAN's communicator between nodes prefers libnbc, which is then enabled after ucc, so iallreduce is still
empty. Fixed by commit 6c0f36cf9a; the 4.1 series never got the fix.
"""

from mpibed_runtime.coll.base.component import Declined
from mpibed_runtime.coll.ucc import UccModule, save_fallbacks
from mpibed_runtime.defects.registry import Defect


def save_all_fallbacks(module: UccModule, level: int = 0) -> None:
    try:
        module.keep_previous(*module.slot_names)
    except Declined:
        module.report(level, "mca_coll_ucc_save_coll_handlers failed")
        raise


DEFECT = Defect(
    summary="coll/ucc needs a fallback for every slot, and switches itself off when one is empty",
    replaces=save_fallbacks,
    by=save_all_fallbacks,
    affected=(">=4.1.4,<4.2", ">=5.0.0rc1,<5.0.7rc2"),
    issue="https://github.com/open-mpi/ompi/issues/9885",
)
