"""Read the XML that lstopo writes, in versions 1, 2 and 3.

Only the model is kept: a reporter's file also holds host names, serial numbers and MAC addresses.
CPUs and NUMA nodes that the file marks as not allowed are left out, as hwloc leaves them out.
"""

from typing import NamedTuple

from .model import MAX_CPUS, MAX_DEVICES, Cpus, Device, Level, Topology, TopologyError

MAX_XML_BYTES = 16 * 1024 * 1024
_MAX_DEPTH = 64
_MAX_OBJECTS = 10 * MAX_CPUS
_ADVICE = "write one with `lstopo --of xml FILE`"

_LEVELS = {
    "Package": Level.PACKAGE,
    "Socket": Level.PACKAGE,
    "Die": Level.GROUP,
    "Group": Level.GROUP,
    "L3Cache": Level.L3,
    "L2Cache": Level.L2,
    "L1Cache": Level.L1,
    "Core": Level.CORE,
    "PU": Level.PU,
}
_INSTRUCTION_CACHE = "2"  # a cache_type
# osdev_type is one number before version 3, and a set of bits from then on.
_NETWORK, _FABRIC = 2, 3
_NETWORK_BIT, _FABRIC_BIT = 16, 32


def from_xml(data: bytes) -> Topology:
    from xml.parsers import expat  # ranks get their topology from the daemon, and never need this

    if len(data) > MAX_XML_BYTES:
        raise TopologyError(f"the file is larger than the limit of {MAX_XML_BYTES >> 20} MiB")
    reader = _XmlReader()
    parser = expat.ParserCreate()
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(data.lstrip(), True)
    except (expat.ExpatError, LookupError) as error:
        raise TopologyError(f"not an XML file ({error}); {_ADVICE}") from None
    except ValueError as error:
        raise TopologyError(f"line {parser.CurrentLineNumber}: {error}") from None
    return reader.topology()


def _refuse_entity(*_: object) -> None:
    """hwloc writes no entities, and nested ones can expand to fill the memory."""
    raise TopologyError(f"XML entities are not allowed; {_ADVICE}")


class _Open(NamedTuple):
    """An element that has started and not ended, with what its children inherit."""

    cpus: Cpus
    pci: str | None
    memory: list[tuple[Level, int, Cpus]]  # its own NUMA nodes, which are numbered when it ends


class _XmlReader:
    """Takes the events of the XML parser, and gathers the arguments for `Topology.build`."""

    def __init__(self) -> None:
        self.version = 1
        self.open: list[_Open] = []
        self.parts: list[tuple[Level, int, Cpus]] = []
        self.devices: list[Device] = []
        self.allowed_nodes: Cpus | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.open:
            self._start_document(tag, attributes)
        elif len(self.open) > _MAX_DEPTH or len(self.parts) > _MAX_OBJECTS:
            raise TopologyError(f"the limits are {_MAX_OBJECTS} objects, nested {_MAX_DEPTH} deep")
        elif tag == "object":
            self._start_object(attributes)
        else:  # such as <info>; it is tracked only so that its end can be matched
            self.open.append(self.open[-1]._replace(memory=[]))

    def end(self, _tag: str) -> None:
        # hwloc numbers the memory inside an object before the object's own.
        self.parts += self.open.pop().memory

    def _start_document(self, tag: str, attributes: dict[str, str]) -> None:
        if tag not in ("topology", "root"):
            raise TopologyError(f"<{tag}> does not start an hwloc topology; {_ADVICE}")
        version = attributes.get("version", "1")
        if version.partition(".")[0] not in ("1", "2", "3"):
            raise TopologyError(f"hwloc XML version {version!r} is unknown; versions 1, 2 and 3 can be read")
        self.version = int(version[0])
        self.open.append(_Open(frozenset(range(MAX_CPUS)), None, []))

    def _start_object(self, attributes: dict[str, str]) -> None:
        parent, kind = self.open[-1], attributes.get("type", "")
        cpus = parent.cpus
        for key in ("cpuset", "allowed_cpuset"):
            if key in attributes:
                cpus &= _bitmap(attributes[key])
        if len(self.open) == 1 and "allowed_nodeset" in attributes:
            self.allowed_nodes = _bitmap(attributes["allowed_nodeset"])
        self.open.append(_Open(cpus, attributes.get("pci_busid", parent.pci), []))
        # Version 1 has one type for all caches, with the level in `depth`.
        if kind == "Cache" and attributes.get("cache_type") != _INSTRUCTION_CACHE:
            kind = f"L{attributes.get('depth')}Cache"
        if kind == "OSDev":
            self._add_device(attributes)
        elif kind == "NUMANode":
            os_index = _number(attributes, "os_index")
            if os_index >= MAX_CPUS:
                raise TopologyError(f"NUMA node {os_index} is past the highest index, {MAX_CPUS - 1}")
            if self.allowed_nodes is None or os_index in self.allowed_nodes:
                # In version 1 a NUMA node contains other objects. Later it is a leaf attached to its parent.
                holder = self.open[-1] if self.version == 1 else parent
                holder.memory.append((Level.NUMA, os_index, cpus))
        elif kind in _LEVELS and cpus:
            os_index = min(cpus) if kind == "PU" else _number(attributes, "os_index")
            self.parts.append((_LEVELS[kind], os_index, cpus))

    def _add_device(self, attributes: dict[str, str]) -> None:
        code = _number(attributes, "osdev_type")
        if self.version == 3:
            network, fabric = bool(code & _NETWORK_BIT), bool(code & _FABRIC_BIT)
        else:
            network, fabric = code == _NETWORK, code == _FABRIC
        if (network or fabric) and "name" in attributes:
            if len(self.devices) == MAX_DEVICES:
                raise TopologyError(f"there are more than {MAX_DEVICES} network devices")
            cpus, pci, _ = self.open[-1]
            self.devices.append(Device(attributes["name"], "openfabrics" if fabric else "network", cpus, pci))

    def topology(self) -> Topology:
        pus = [cpus for level, _, cpus in self.parts if level is Level.PU]
        present = frozenset().union(*pus)
        if not pus:
            raise TopologyError(f"it has no PU objects; {_ADVICE}")
        if len(present) != len(pus) or any(len(cpus) != 1 for cpus in pus):
            raise TopologyError(f"each PU must have one CPU of its own in its cpuset; {_ADVICE}")
        parts = []
        for level, os_index, cpus in self.parts:
            # An object that has none of the PUs is dropped, but a NUMA node may be memory alone.
            if cpus & present or level is Level.NUMA:
                parts.append((level, os_index, cpus & present))
        devices = [device._replace(cpus=device.cpus & present) for device in self.devices]
        return Topology.build(parts, devices)


def _number(attributes: dict[str, str], key: str) -> int:
    text = attributes.get(key, "0")
    if not (text.isascii() and text.isdigit() and len(text) <= 10):
        raise TopologyError(f"{key}={text[:40]!r} is not a number")
    return int(text)


def _bitmap(text: str) -> Cpus:
    """Read hwloc's form of a set: 32-bit words with commas between them, the highest first.

    An empty word is zero. `0xf...f` sets every bit from that word upwards.
    """
    words = text.split(",")
    if len(words) > MAX_CPUS // 32:
        raise TopologyError(f"a cpuset is wider than the limit of {MAX_CPUS} CPUs")
    bits: list[int] = []
    for position, word in enumerate(reversed(words)):
        if word == "0xf...f":
            bits += range(32 * position, MAX_CPUS)
        elif word:
            try:
                value = int(word, 16)
            except ValueError:
                raise TopologyError(f"{text[:40]!r} is not an hwloc cpuset") from None
            bits += (32 * position + bit for bit in range(min(32, value.bit_length())) if value >> bit & 1)
    return frozenset(bits)
