"""libfabric's list of providers for a node, and the entries of it that mtl/ofi chooses among."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.btl.tcp.addresses import Interface
from mpibed_runtime.mca.parameter import Parameter, verbosity

if TYPE_CHECKING:
    from mpibed_runtime.mca.variables import Variables
    from mpibed_runtime.topology.node import Nic, Node

VERBOSE = verbosity("opal_common_ofi_verbose", synonyms=("mtl_ofi_verbose",))
INCLUDE = Parameter(
    "opal_common_ofi_provider_include",
    "",
    "The only libfabric providers to use; the exclude list is then ignored",
    synonyms=("mtl_ofi_provider_include",),
)
EXCLUDE = Parameter(
    "opal_common_ofi_provider_exclude",
    "shm,sockets,tcp,udp,rstream,usnic,net",
    "The libfabric providers to leave out",
    synonyms=("mtl_ofi_provider_exclude",),
)

# Providers in libfabric's order. A native one has one fabric for all its NICs. Over IP, each subnet is one.
_NATIVE = {"efa": "efa", "omnipath": "psm2", "infiniband": "verbs;ofi_rxm"}
_OVER_IP = ("tcp;ofi_rxm", "udp;ofi_rxd", "sockets")


class ProviderEntry(NamedTuple):
    provider: str
    fabric: str
    nic: Nic


def entries(node: Node) -> list[ProviderEntry]:
    native = [
        ProviderEntry(name, name, nic)
        for kind, name in _NATIVE.items()
        for nic in node.nics
        if nic.kind == kind
    ]
    subnets = {nic: Interface.of(nic).subnet for nic in node.nics}
    return native + [ProviderEntry(name, subnets[nic], nic) for name in _OVER_IP for nic in node.nics]


def candidates(node: Node, variables: Variables) -> list[ProviderEntry]:
    """Find the first entry that passes the filter, and the later ones of its provider and fabric."""
    include = variables.get(INCLUDE)
    prefixes = tuple(filter(None, (include or variables.get(EXCLUDE)).lower().split(",")))
    if include:
        passing = [entry for entry in entries(node) if entry.provider.startswith(prefixes)]
    else:
        passing = [entry for entry in entries(node) if not entry.provider.startswith(prefixes)]
    if not passing:
        return []
    first = passing[0]
    return [entry for entry in passing if entry.provider == first.provider and entry.fabric == first.fabric]
