"""The RDMA device that a real Open MPI finds behind each NIC of kind infiniband, omnipath or efa.

This module describes the devices, as hwloc's XML, as sysfs, and as the table of `images/preload/rdma.h`. The
libraries there show them through verbs, UCX and libfabric, and carry their data over the NIC by TCP.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from mpibed.backends.base import File, Nodes
from mpibed.cluster import Cluster, Nic, Node
from mpibed_runtime import topology as hardware

# `providers` must come before `fabric`.
LIBRARIES = ("sysfs", "verbs", "uct", "providers")
# These drive the hardware themselves, with no layer between at which to put TCP.
NEED_HARDWARE = ("btl/openib", "btl/uct", "mtl/psm", "mtl/psm2", "coll/hcoll", "pml/yalla", "mtl/mxm")


class _Adapter(NamedTuple):
    driver: str
    pci: tuple[str, str, str]  # class, vendor and device
    transports: str  # UCX's
    provider: str  # libfabric's, with the names of its fabric and of a device's domain
    fabric: str
    domain: str = "{}"
    is_channel_adapter: bool = True


_ADAPTERS = {
    "infiniband": _Adapter(
        "mlx5_core",
        ("0207", "15b3", "1017"),
        "rc_verbs,rc_mlx5,dc_mlx5,ud_verbs,ud_mlx5",
        "verbs;ofi_rxm",
        "IB-0xfe80000000000000",
    ),
    "omnipath": _Adapter("hfi1", ("0208", "8086", "24f0"), "rc_verbs,ud_verbs", "psm2", "psm2"),
    "efa": _Adapter("efa", ("0200", "1d0f", "efa1"), "-", "efa", "efa", "{}-rdm", is_channel_adapter=False),
}


class _Device(NamedTuple):
    name: str
    nic: Nic
    adapter: _Adapter
    lid: int

    @property
    def domain(self) -> str:
        return self.adapter.domain.format(self.name)

    @property
    def guid(self) -> str:
        digits = self.nic.mac.replace(":", "")
        return f"{digits[:4]}:{digits[4:6]}ff:fe{digits[6:8]}:{digits[8:]}"


def first_fabric_nic(cluster: Cluster) -> Nic | None:
    return next((nic for node in cluster.nodes for nic in node.nics if nic.kind in _ADAPTERS), None)


def _devices(node: Node, first_lid: int = 1) -> list[_Device]:
    names = hardware.device_names({nic.name: nic.kind for nic in node.nics})
    nics = [nic for nic in node.nics if nic.name in names]
    return [
        _Device(names[nic.name], nic, _ADAPTERS[nic.kind], lid) for lid, nic in enumerate(nics, first_lid)
    ]


def nics_by_domain(node: Node) -> dict[str, str]:
    """Return the NIC behind each name that libfabric has for a device."""
    return {device.domain: device.nic.name for device in _devices(node)}


def hardware_xml(node: Node) -> bytes:
    """Return the node's topology with each RDMA device in the PCI slot of its NIC."""
    slots = {slot.name: slot for slot in node.topology.devices}
    devices = _devices(node)
    added = [
        slots[each.nic.name]._replace(name=each.name, kind="openfabrics", mac=each.guid) for each in devices
    ]
    types = {
        slots[each.nic.name].pci: "{} [{}:{}] [0000:0000] 00".format(*each.adapter.pci) for each in devices
    }
    whole = hardware.Topology(node.topology.levels, (*node.topology.devices, *added))
    return hardware.to_xml(whole, types).encode()


class Fabric:
    """The devices of a cluster, in a directory of its nodes."""

    def __init__(self, cluster: Cluster, directory: PurePosixPath) -> None:
        self.directory = directory
        self._devices: dict[str, list[_Device]] = {}
        for node in cluster.nodes:
            self._devices[node.name] = _devices(node, 1 + sum(map(len, self._devices.values())))

    def _folders(self) -> Iterator[tuple[PurePosixPath, _Device]]:
        for node, devices in self._devices.items():
            yield from ((self.directory / node / "infiniband" / each.name, each) for each in devices)

    def put(self, nodes: Nodes) -> None:
        texts = {
            self.directory / node / "devices": "".join(map(_table_line, devices))
            for node, devices in self._devices.items()
        }
        for folder, device in self._folders():
            texts |= {folder / name: f"{text}\n" for name, text in _sysfs(device).items()}
        nodes.put({path: File(text.encode()) for path, text in texts.items()})
        # Open MPI tells Mellanox's devices from others by where this link points.
        script = (
            'while [ $# -gt 0 ]; do ln -s "/sys/bus/pci/drivers/$1" "$2/device/driver" || exit; shift 2; done'
        )
        pairs = [word for folder, device in self._folders() for word in (device.adapter.driver, str(folder))]
        nodes.set_up("describe the RDMA devices", ["sh", "-c", script, "sh", *pairs])


def _table_line(device: _Device) -> str:
    adapter = device.adapter
    # Neither UCX nor libfabric offers a port that is down.
    offers = (adapter.transports, adapter.provider) if device.nic.connected else ("-", "-")
    return " ".join([device.name, device.nic.name, *offers, adapter.fabric, device.domain]) + "\n"


def _sysfs(device: _Device) -> dict[str, str]:
    """Return the files of /sys/class/infiniband/NAME that ibstat reads, and those that name the adapter."""
    adapter, is_up = device.adapter, device.nic.connected
    has_lid = is_up and adapter.is_channel_adapter
    port = {
        "state": "4: ACTIVE" if is_up else "1: DOWN",
        "phys_state": "5: LinkUp" if is_up else "2: Polling",
        "link_layer": "InfiniBand" if adapter.is_channel_adapter else "Unknown",
        "rate": "100 Gb/sec (4X EDR)",
        "lid": hex(device.lid if has_lid else 0),
        "sm_lid": hex(has_lid),
        "gids/0": f"fe80:0000:0000:0000:{device.guid}",
        "pkeys/0": "0xffff",
        **dict.fromkeys(("lid_mask_count", "sm_sl", "cap_mask"), "0"),
    }
    return {
        "node_type": "1: CA" if adapter.is_channel_adapter else "7: unspecified",
        **dict.fromkeys(("node_guid", "sys_image_guid"), device.guid),
        **dict.fromkeys(("hca_type", "board_id"), "emulated"),
        "fw_ver": "0.0.0",
        "hw_rev": "0",
        "device/vendor": f"0x{adapter.pci[1]}",
        "device/device": f"0x{adapter.pci[2]}",
        f"device/net/{device.nic.name}/address": device.nic.mac,
        **{f"ports/1/{name}": text for name, text in port.items()},
    }
