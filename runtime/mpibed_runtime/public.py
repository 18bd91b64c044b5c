"""All that the harness may use of the runtime, besides the package `mpibed_runtime.topology`."""

from mpibed_runtime.defects.registry import DEFECTS_VARIABLE, Defect, defect_names, load_defect
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.series import DEFAULT_SERIES, SERIES, SERIES_VARIABLE
from mpibed_runtime.topology.node import NIC_KINDS, NODE_VARIABLE, SMSC_MECHANISMS, Nic, Node
from mpibed_runtime.trace import TRACE_VARIABLE, Bid, Decision, Job, read_jobs

__all__ = [
    "DEFAULT_SERIES",
    "DEFECTS_VARIABLE",
    "NIC_KINDS",
    "NODE_VARIABLE",
    "SERIES",
    "SERIES_VARIABLE",
    "SMSC_MECHANISMS",
    "TRACE_VARIABLE",
    "Bid",
    "Decision",
    "Defect",
    "HelpError",
    "Job",
    "Nic",
    "Node",
    "defect_names",
    "load_defect",
    "read_jobs",
]
