"""A task with no PMIx server warns only if it finds a PMI-1 or PMI-2 server, which plain srun does not start.

Open MPI commit 46c845c73f narrowed the test, to quieten singletons that merely run inside an allocation.
"""

from collections.abc import Mapping

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.slurm import is_meant_as_job


def has_pmi_server(environ: Mapping[str, str]) -> bool:
    return "PMI_FD" in environ


DEFECT = Defect(
    summary="Tasks of srun that become singletons warn of it only under --mpi=pmi2",
    issue="https://github.com/open-mpi/ompi/issues/13523",
    affected=(">=5.0.0",),
    replaces=is_meant_as_job,
    by=has_pmi_server,
)
