"""A rank learns where its peers are bound only from its launcher, and Slurm's PMIx server does not say.

So under srun every peer seems unbound, and shares nothing with the rank but the node.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.step import Task, binding_for_peers


def unknown(task: Task) -> None:
    return None


DEFECT = Defect(
    summary="Under srun, ranks do not learn each other's bindings",
    issue="https://github.com/open-mpi/ompi/issues/8299",
    affected=(">=3.1",),
    replaces=binding_for_peers,
    by=unknown,
)
