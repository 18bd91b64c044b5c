"""The OFI components picked among a package's NICs by local rank.

Where ranks alternate between two packages, all local ranks on one package have the same parity, so they all
take the same of its two NICs. Fixed in PR 8176 by counting within the package.
"""

from mpibed_runtime.core.process import Process
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mtl.ofi.package_rank import Index, nic_index


def local_rank(process: Process) -> Index:
    return Index(process.pmix.local_rank, "local rank")


DEFECT = Defect(
    summary="mtl/ofi spreads processes over near NICs by local rank, not by package rank",
    issue="https://github.com/open-mpi/ompi/pull/8176",
    affected=(">=4.1.0rc1,<4.1.0rc4",),
    replaces=nic_index,
    by=local_rank,
)
