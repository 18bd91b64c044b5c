"""The first version of the package-rank fix compared the process's cpuset with its peers' locality strings.

A CPU list is not in the format of a locality string, so no peer seems to share the package, and nothing
reports a failure. Open MPI then read an array element that it had never set. Here the count stays 0.
No release had this.
"""

from mpibed_runtime.core.process import Process
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mtl.ofi.package_rank import own_locality
from mpibed_runtime.topology import format_cpu_list


def own_cpuset(process: Process) -> str:
    return format_cpu_list(process.pmix.cpuset or ())


DEFECT = Defect(
    summary="A rejected fix: the package rank is counted with a cpuset in place of a locality string",
    issue="https://github.com/open-mpi/ompi/pull/8176",
    replaces=own_locality,
    by=own_cpuset,
)
