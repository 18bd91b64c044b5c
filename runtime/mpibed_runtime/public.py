"""All that the harness may use of the runtime, besides the package `mpibed_runtime.topology`."""

from mpibed_runtime.core.progress import SEED_VARIABLE
from mpibed_runtime.defects.registry import DEFECTS_VARIABLE, Defect, defect_names, load_defect
from mpibed_runtime.launch.options import Option, Segment, named_hosts, scan
from mpibed_runtime.launch.processes import SRUN
from mpibed_runtime.launch.streams import OUTPUT_VARIABLE
from mpibed_runtime.main.install import COMPILERS, install
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.series import DEFAULT_SERIES, RELEASE_VARIABLE, SERIES, SERIES_VARIABLE
from mpibed_runtime.topology.node import NIC_KINDS, NODE_VARIABLE, SMSC_MECHANISMS, Alias, Nic, Node
from mpibed_runtime.trace import IN_STEP, SITE_VARIABLE, TRACE_VARIABLE, Bid, Decision
from mpibed_runtime.trace.reading import Job, read_jobs

__all__ = [
    "COMPILERS",
    "DEFAULT_SERIES",
    "DEFECTS_VARIABLE",
    "IN_STEP",
    "NIC_KINDS",
    "NODE_VARIABLE",
    "OUTPUT_VARIABLE",
    "RELEASE_VARIABLE",
    "SEED_VARIABLE",
    "SERIES",
    "SERIES_VARIABLE",
    "SITE_VARIABLE",
    "SMSC_MECHANISMS",
    "SRUN",
    "TRACE_VARIABLE",
    "Alias",
    "Bid",
    "Decision",
    "Defect",
    "HelpError",
    "Job",
    "Nic",
    "Node",
    "Option",
    "Segment",
    "components",
    "defect_names",
    "install",
    "load_defect",
    "named_hosts",
    "read_jobs",
    "scan",
]


def components(series: str) -> set[str]:
    """Name the built-in components of a series, such as "coll/han", under each of their names."""
    profile = SERIES[series]
    names = {
        "pml": profile.transport.pmls,
        "mtl": profile.transport.mtls,
        "btl": (*profile.transport.btls, *profile.transport.btl_aliases),
        "smsc": profile.transport.smscs,
        "coll": profile.coll.components,
        "osc": profile.osc.components,
    }
    return {f"{framework}/{name}" for framework, built_in in names.items() for name in built_in}
