"""Write version 2 XML, which every hwloc from 2.0 on loads through HWLOC_XMLFILE."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import count
from typing import TYPE_CHECKING

from .model import Cpus, Device, Level, Object, Topology

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_HEADER = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'

_TYPES = {
    Level.MACHINE: "Machine",
    Level.PACKAGE: "Package",
    Level.GROUP: "Group",
    Level.NUMA: "NUMANode",
    Level.L3: "L3Cache",
    Level.L2: "L2Cache",
    Level.L1: "L1Cache",
    Level.CORE: "Core",
    Level.PU: "PU",
}
# Sizes are those that hwloc gives to a synthetic topology.
_DETAILS = {
    Level.NUMA: {"local_memory": str(1 << 30)},
    Level.L3: {"cache_size": str(16 << 20), "depth": "3", "cache_linesize": "64", "cache_type": "0"},
    Level.L2: {"cache_size": str(4 << 20), "depth": "2", "cache_linesize": "64", "cache_type": "0"},
    Level.L1: {"cache_size": str(32 << 10), "depth": "1", "cache_linesize": "64", "cache_type": "1"},
}
_OSDEV_TYPES = {"network": "2", "openfabrics": "3"}
_ADDRESS_NAMES = {"network": ("Address",), "openfabrics": ("NodeGUID", "SysImageGUID")}
_ETHERNET_CONTROLLER = "0200 [0000:0000] [0000:0000] 00"


def to_xml(topology: Topology, pci_types: Mapping[str | None, str] | None = None) -> str:
    """`pci_types` has hwloc's text for what is at a PCI address, where that is no Ethernet controller."""
    from xml.etree import ElementTree  # only the harness writes XML: keep it off the ranks' start-up

    document = ElementTree.Element("topology", version="2.0")
    _Writer(topology, pci_types or {}).fill(document)
    ElementTree.indent(document)
    # hwloc's own parser, used where it is built without libxml2, expects no space before "/>".
    return _HEADER + ElementTree.tostring(document, encoding="unicode").replace('" />', '"/>') + "\n"


class _Writer:
    def __init__(self, topology: Topology, pci_types: Mapping[str | None, str]) -> None:
        self.topology = topology
        self.pci_types = pci_types
        self.serials = count(1)  # for gp_index, which must differ for every object
        self.nodes_of: dict[int, list[int]] = {}  # a CPU -> the OS indexes of its NUMA nodes
        self.memory: dict[Cpus, list[Object]] = {}  # the NUMA nodes that are yet to be written, by their CPUs
        for node in topology.numa_nodes:
            self.memory.setdefault(node.cpus, []).append(node)
            for cpu in node.cpus:
                self.nodes_of.setdefault(cpu, []).append(node.os_index)

    def fill(self, document: Element) -> None:
        ancestors = [document]  # `ancestors[depth]` is the parent of the next object of that depth
        # NUMA nodes and devices are attached to the outermost element that has exactly their CPUs.
        outermost: dict[Cpus, Element] = {}
        for depth, each in self.topology.tree:
            element = self._add_object(ancestors[depth], each)
            ancestors[depth + 1 :] = [element]
            outermost.setdefault(each.cpus, element)
            for node in self.memory.pop(each.cpus, ()):
                self._add_object(element, node)
        machine = document[0]
        # A NUMA node without CPUs gets an empty group to be attached to.
        for node in self.memory.pop(frozenset(), ()):
            group = self._add_object(machine, node._replace(level=Level.GROUP))
            self._add_object(group, node)
        slots: dict[tuple[str, Cpus], Element] = {}  # devices with one PCI address share its element
        for device in self.topology.devices:
            parent = outermost.get(device.cpus, machine)
            if device.pci:
                slot = device.pci, device.cpus
                if slot not in slots:
                    slots[slot] = self._add_slot(parent, device.pci)
                parent = slots[slot]
            self._add_device(parent, device)

    def _add(self, parent: Element, kind: str, attributes: dict[str, str]) -> Element:
        element = parent.makeelement(
            "object", {"type": kind, **attributes, "gp_index": str(next(self.serials))}
        )
        parent.append(element)
        return element

    def _add_object(self, parent: Element, each: Object) -> Element:
        prefixes = ["", "complete_"]  # hwloc wants each set under several names
        if each.level is Level.MACHINE:
            nodes = {node.os_index for node in self.topology.numa_nodes}
            prefixes.append("allowed_")
        elif each.level is Level.NUMA or not each.cpus:
            nodes = {each.os_index}
        else:
            nodes = {node for cpu in each.cpus for node in self.nodes_of.get(cpu, ())}
        attributes = {} if each.level is Level.GROUP else {"os_index": str(each.os_index)}
        attributes |= dict.fromkeys((f"{prefix}cpuset" for prefix in prefixes), _bitmap(each.cpus))
        attributes |= dict.fromkeys((f"{prefix}nodeset" for prefix in prefixes), _bitmap(nodes))
        return self._add(parent, _TYPES[each.level], attributes | _DETAILS.get(each.level, {}))

    def _add_slot(self, parent: Element, pci: str) -> Element:
        """Add a PCI device for an address such as `0000:10:00.0`, under a host bridge of its own."""
        domain, _, bus = pci.rpartition(":")[0].partition(":")
        host_bridge = {"bridge_type": "0-1", "depth": "0", "bridge_pci": f"{domain}:[{bus}-{bus}]"}
        bridge = self._add(parent, "Bridge", host_bridge)
        kind = self.pci_types.get(pci, _ETHERNET_CONTROLLER)
        return self._add(bridge, "PCIDev", {"pci_busid": pci, "pci_type": kind})

    def _add_device(self, parent: Element, device: Device) -> None:
        element = self._add(parent, "OSDev", {"name": device.name, "osdev_type": _OSDEV_TYPES[device.kind]})
        if device.mac:
            for name in _ADDRESS_NAMES[device.kind]:
                element.append(element.makeelement("info", {"name": name, "value": device.mac}))


def _bitmap(indexes: Iterable[int]) -> str:
    """Write a set as hwloc does: 32-bit words with commas between them, the highest first."""
    mask = sum(1 << index for index in indexes)
    words = [mask >> shift & 0xFFFFFFFF for shift in range(0, max(1, mask.bit_length()), 32)]
    return ",".join(f"0x{word:08x}" for word in reversed(words))
