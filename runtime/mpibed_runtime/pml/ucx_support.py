"""How well UCX suits this node (opal/mca/common/ucx/common_ucx.c). pml/ucx and osc/ucx both ask.

UCX itself is modelled by the resources that it would list for the node's NICs, less those that `UCX_TLS` and
`UCX_NET_DEVICES` rule out.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.mca.parameter import Parameter, verbosity
from mpibed_runtime.topology import device_names

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.topology.node import Nic, Node


def _synonyms(name: str) -> tuple[str, ...]:
    return f"pml_ucx_{name}", f"osc_ucx_{name}"


VERBOSE = verbosity("opal_common_ucx_verbose", synonyms=_synonyms("verbose"))
TLS = Parameter(
    "opal_common_ucx_tls",
    "rc_verbs,ud_verbs,rc_mlx5,dc_mlx5,ud_mlx5,cuda_ipc,rocm_ipc",
    "The UCX transports that make UCX worth using; `any`, or after ^ all others",
    synonyms=_synonyms("tls"),
)
DEVICES = Parameter(
    "opal_common_ucx_devices",
    "mlx*",
    "Patterns of the kernel drivers that give UCX its full priority, or `any`",
    synonyms=_synonyms("devices"),
)

# By kind of NIC: its kernel driver and its transports.
_RDMA = {
    "infiniband": ("mlx5_core", ("rc_verbs", "rc_mlx5", "dc_mlx5", "ud_verbs", "ud_mlx5")),
    "omnipath": ("hfi1", ("rc_verbs", "ud_verbs")),
}
_TLS_ALIASES = {
    "ib": "??_*",
    "rc": "[ru][cd]_*",
    "rc_v": "??_verbs",
    "rc_x": "[ru][cd]_mlx5",
    "ud": "ud_*",
    "ud_v": "ud_verbs",
    "ud_x": "ud_mlx5",
    "dc": "dc_*",
    "dc_x": "dc_*",
}
_SHARED_MEMORY_ALIASES = ("sm", "shm", "mm")


class SupportLevel(StrEnum):
    NONE = "none"
    TRANSPORTS = "transports only"
    DEVICES = "transports and devices"


class Resource(NamedTuple):
    """A transport on a device. Only RDMA devices have a `driver`."""

    transport: str
    device: str
    driver: str = ""
    nic: Nic | None = None


def resources(node: Node, environ: Mapping[str, str]) -> list[Resource]:
    found = [Resource("self", "memory"), *(Resource("tcp", nic.name, nic=nic) for nic in node.nics)]
    found += [Resource("tcp", "lo"), Resource("sysv", "memory"), Resource("posix", "memory")]
    devices = device_names({nic.name: nic.kind for nic in node.nics})
    for nic in node.nics:
        if nic.kind in _RDMA:
            driver, transports = _RDMA[nic.kind]
            found += [Resource(name, f"{devices[nic.name]}:1", driver, nic) for name in transports]
    found += [Resource(mechanism, "memory") for mechanism in node.smsc]
    return [resource for resource in found if _allowed(resource, environ)]


def support_level(process: Process) -> SupportLevel:
    """Work the level out, saying why at verbosity 2."""
    tls, devices = process.variables.get(TLS), process.variables.get(DEVICES)
    if tls == devices == "any":
        say(process, "common_ucx.c:174", "ucx is enabled on any transport or device", level=1)
        return SupportLevel.DEVICES
    level = SupportLevel.NONE
    for resource in resources(process.node, os.environ):
        name = f"{resource.transport}/{resource.device}"
        if not _in_transport_list(resource, tls):
            say(process, "common_ucx.c:333", f"{name}: did not match transport list")
        elif _in_device_list(resource, devices):
            say(process, "common_ucx.c:321", f"{name}: matched both transport and device list")
            level = SupportLevel.DEVICES
            break
        else:
            say(process, "common_ucx.c:327", f"{name}: matched transport list but not device list")
            level = SupportLevel.TRANSPORTS
    say(process, "common_ucx.c:337", f"support level is {level}")
    return level


def say(process: Process, place: str, text: str, level: int = 2) -> None:
    """Print a verbose line of a UCX component. `place`, a file and line, tells the components apart."""
    process.verbose(VERBOSE, level, f"{place} {text}")


def _in_transport_list(resource: Resource, tls: str) -> bool:
    if tls == "any":
        return True
    listed = resource.transport in tls.lstrip("^").split(",")
    return not listed if tls.startswith("^") else listed


def _in_device_list(resource: Resource, devices: str) -> bool:
    if devices == "any":
        return True
    return bool(resource.driver) and any(fnmatchcase(resource.driver, glob) for glob in devices.split(","))


def _allowed(resource: Resource, environ: Mapping[str, str]) -> bool:
    """Apply UCX's own variables, `UCX_TLS` and `UCX_NET_DEVICES`."""
    tls, devices = environ.get("UCX_TLS") or "all", environ.get("UCX_NET_DEVICES") or "all"
    listed = any(_is_transport(resource, name) for name in tls.lstrip("^").split(","))
    transport_allowed = not listed if tls.startswith("^") else listed
    device_allowed = resource.device == "memory" or devices == "all" or resource.device in devices.split(",")
    return transport_allowed and device_allowed


def _is_transport(resource: Resource, name: str) -> bool:
    if name in _SHARED_MEMORY_ALIASES:
        return resource.device == "memory" and resource.transport != "self"
    return name == "all" or fnmatchcase(resource.transport, _TLS_ALIASES.get(name, name))
