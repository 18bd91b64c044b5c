"""The hardware of one node, as hwloc describes it.

`load` reads synthetic text or an lstopo XML file, and `from_environment` finds a node's own topology as
hwloc would. `Topology.with_nics` adds a cluster's NICs, and `to_xml` writes what real hwloc loads.
`Topology.encode` is the cheap form that processes send each other.

A set of CPUs is a `frozenset` of the operating system's PU indexes. Every other index is logical: the
position in `Topology.objects`. Bad input raises `TopologyError`, whose text is fit to show to the user.
"""

from .loading import from_environment, load
from .locality import device_distance, locality_string, shared_levels
from .model import (
    MAX_CPUS,
    MAX_DEVICES,
    Cpus,
    Device,
    Level,
    NicSpec,
    Object,
    Topology,
    TopologyError,
    format_cpu_list,
    parse_cpu_list,
)
from .rdma import device_names
from .synthetic import from_synthetic
from .xml_reader import from_xml
from .xml_writer import to_xml

__all__ = [
    "MAX_CPUS",
    "MAX_DEVICES",
    "Cpus",
    "Device",
    "Level",
    "NicSpec",
    "Object",
    "Topology",
    "TopologyError",
    "device_distance",
    "device_names",
    "format_cpu_list",
    "from_environment",
    "from_synthetic",
    "from_xml",
    "load",
    "locality_string",
    "parse_cpu_list",
    "shared_levels",
    "to_xml",
]
