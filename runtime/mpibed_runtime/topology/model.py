"""A node's processors, memory and network devices.

hwloc's tree is kept flat, as one list of objects per level: an object lies inside another when its CPUs do.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

MAX_CPUS = 8192
MAX_DEVICES = 1024

_FIRST_BUS = 0x10
_BUSES_PER_DOMAIN = 0x100 - _FIRST_BUS

Cpus = frozenset[int]


class TopologyError(ValueError):
    """A topology or a CPU list that cannot be used."""


class Level(StrEnum):
    """The kinds of object, from the outermost in. A group stands for a die or any other cluster of CPUs."""

    MACHINE = "machine"
    PACKAGE = "package"
    GROUP = "group"
    NUMA = "numa"
    L3 = "l3cache"
    L2 = "l2cache"
    L1 = "l1cache"
    CORE = "core"
    PU = "hwthread"


class Object(NamedTuple):
    """One package, core or the like. `logical` is its position among the objects of its level."""

    level: Level
    logical: int
    os_index: int
    cpus: Cpus


class Device(NamedTuple):
    """A NIC, and the CPUs that it is local to. `kind` is "network" or "openfabrics"."""

    name: str
    kind: str
    cpus: Cpus
    pci: str | None = None
    mac: str | None = None


class NicSpec(NamedTuple):
    """A NIC to add to a topology. `numa` is a logical index."""

    name: str
    numa: int | None = None
    mac: str | None = None


class Topology:
    """One node. It has at least one PU and one NUMA node; any other level may be absent."""

    # Not a dataclass: importing that module would take a tenth of each daemon's start.
    def __init__(self, levels: Mapping[Level, tuple[Object, ...]], devices: tuple[Device, ...] = ()) -> None:
        self.levels = levels
        self.devices = devices

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Topology) and (self.levels, self.devices) == (other.levels, other.devices)

    @classmethod
    def build(cls, parts: Iterable[tuple[Level, int, Cpus]], devices: Iterable[Device] = ()) -> Topology:
        """Number (level, OS index, CPUs) triples in the order given; add the machine around them."""
        found: dict[Level, list[Object]] = {level: [] for level in Level}
        for level, os_index, cpus in parts:
            found[level].append(Object(level, len(found[level]), os_index, cpus))
        everything = frozenset(pu.os_index for pu in found[Level.PU])
        found[Level.MACHINE] = [Object(Level.MACHINE, 0, 0, everything)]
        found[Level.NUMA] = found[Level.NUMA] or [Object(Level.NUMA, 0, 0, everything)]
        return cls({level: tuple(objects) for level, objects in found.items()}, tuple(devices))

    def objects(self, level: Level) -> tuple[Object, ...]:
        return self.levels[level]

    @property
    def cpus(self) -> Cpus:
        return self.levels[Level.MACHINE][0].cpus

    @property
    def packages(self) -> tuple[Object, ...]:
        return self.levels[Level.PACKAGE]

    @property
    def numa_nodes(self) -> tuple[Object, ...]:
        return self.levels[Level.NUMA]

    @property
    def cores(self) -> tuple[Object, ...]:
        return self.levels[Level.CORE]

    @property
    def pus(self) -> tuple[Object, ...]:
        return self.levels[Level.PU]

    def touching(self, level: Level, cpus: Iterable[int]) -> list[Object]:
        """Return the objects of a level that hold any of these CPUs."""
        wanted = frozenset(cpus)
        return [each for each in self.levels[level] if not each.cpus.isdisjoint(wanted)]

    def device(self, name: str) -> Device | None:
        return next((device for device in self.devices if device.name == name), None)

    def with_nics(self, nics: Sequence[NicSpec]) -> Topology:
        """Return this topology with exactly these NICs, in this order, each on a PCI bus of its own.

        A NIC without `numa` stays where this topology has a device of its name. If there is none, it is
        equally near to every CPU.
        """
        if len(nics) > MAX_DEVICES:
            raise TopologyError(f"a node has {len(nics)} NICs; the limit is {MAX_DEVICES}")
        devices = []
        for position, nic in enumerate(nics):
            domain, bus = divmod(position, _BUSES_PER_DOMAIN)
            pci = f"{domain:04x}:{_FIRST_BUS + bus:02x}:00.0"
            devices.append(Device(nic.name, "network", self._cpus_near(nic), pci, nic.mac))
        return Topology(self.levels, tuple(devices))

    def _cpus_near(self, nic: NicSpec) -> Cpus:
        if nic.numa is None:
            known = self.device(nic.name)
            return known.cpus if known else self.cpus
        if not 0 <= nic.numa < len(self.numa_nodes):
            raise TopologyError(
                f"NIC {nic.name} is on NUMA node {nic.numa}, "
                f"but the topology has only NUMA nodes 0 to {len(self.numa_nodes) - 1}"
            )
        return self.numa_nodes[nic.numa].cpus

    @cached_property
    def tree(self) -> list[tuple[int, Object]]:
        """The objects that nest (all but NUMA nodes) as (depth, object), each followed by those inside it.

        As in hwloc, a group appears wherever a NUMA node or a device has no object to hang from.
        """
        solid = [level for level in Level if level not in (Level.GROUP, Level.NUMA)]
        nesting = [each for level in solid for each in self.levels[level]]
        covered = {each.cpus for each in nesting if each.level is not Level.PU}
        anchors = [each.cpus for each in self.levels[Level.GROUP] + self.numa_nodes]
        for cpus in dict.fromkeys(anchors + [device.cpus for device in self.devices]):
            if cpus and cpus not in covered:
                nesting.append(Object(Level.GROUP, 0, 0, cpus))
        position = {pu.os_index: pu.logical for pu in self.pus}
        order = list(Level)
        nesting.sort(key=lambda o: (min(position[cpu] for cpu in o.cpus), -len(o.cpus), order.index(o.level)))
        tree: list[tuple[int, Object]] = []
        around: list[Object] = []
        for each in nesting:
            while around and not each.cpus <= around[-1].cpus:
                around.pop()
            tree.append((len(around), each))
            around.append(each)
        return tree

    def encode(self) -> str:
        """Return a text that `decode` turns back into an equal topology."""
        parts = [(o.level, o.os_index, sorted(o.cpus)) for level in Level for o in self.levels[level]]
        devices = [(d.name, d.kind, sorted(d.cpus), d.pci, d.mac) for d in self.devices]
        return json.dumps([parts, devices], separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> Topology:
        parts, devices = json.loads(text)
        return cls.build(
            ((Level(level), os_index, frozenset(cpus)) for level, os_index, cpus in parts),
            (Device(name, kind, frozenset(cpus), pci, mac) for name, kind, cpus, pci, mac in devices),
        )
