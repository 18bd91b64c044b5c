"""A node's processors, memory and network devices, and lists of CPUs as people write them.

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

# For the PCI addresses that `with_nics` makes up.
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
    mac: str | None = None  # of an openfabrics device, its GUID


class NicSpec(NamedTuple):
    """A NIC to add to a topology. `numa` is a logical index."""

    name: str
    numa: int | None = None
    mac: str | None = None


class Topology:
    """One node. It has at least one PU and one NUMA node; any other level may be absent."""

    # This is not a dataclass, because importing `dataclasses` would add a tenth to a daemon's start-up.
    def __init__(self, levels: Mapping[Level, tuple[Object, ...]], devices: tuple[Device, ...] = ()) -> None:
        self.levels = levels
        self.devices = devices

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Topology) and (self.levels, self.devices) == (other.levels, other.devices)

    @classmethod
    def build(cls, parts: Iterable[tuple[Level, int, Cpus]], devices: Iterable[Device] = ()) -> Topology:
        """Make a topology from (level, OS index, CPUs) triples, whose order gives the logical indexes.

        The machine is added. So is one NUMA node, if there is none.
        """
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

        hwloc attaches a NUMA node or a device to the object that has the same CPUs. Where there is no such
        object, it adds a group, and so does this.
        """
        levels = [level for level in Level if level not in (Level.GROUP, Level.NUMA)]
        nesting = [each for level in levels for each in self.levels[level]]
        existing = {each.cpus for each in nesting if each.level is not Level.PU}  # nothing attaches to a PU
        needed = [each.cpus for each in self.levels[Level.GROUP] + self.numa_nodes]
        needed += [device.cpus for device in self.devices]
        for cpus in dict.fromkeys(needed):
            if cpus and cpus not in existing:
                nesting.append(Object(Level.GROUP, 0, 0, cpus))
        logical_of = {pu.os_index: pu.logical for pu in self.pus}
        outermost_first = list(Level)

        def depth_first(each: Object) -> tuple[int, int, int]:
            """Order by first PU. Of the objects that start at one PU, the larger and outer come first."""
            first_pu = min(logical_of[cpu] for cpu in each.cpus)
            return first_pu, -len(each.cpus), outermost_first.index(each.level)

        nesting.sort(key=depth_first)
        tree: list[tuple[int, Object]] = []
        ancestors: list[Object] = []  # from the machine down to the last object
        for each in nesting:
            while ancestors and not each.cpus <= ancestors[-1].cpus:
                ancestors.pop()
            tree.append((len(ancestors), each))
            ancestors.append(each)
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


def parse_cpu_list(text: str) -> Cpus:
    """Read a list such as `0-3,8`. Empty text is the empty set."""
    if not text.strip():
        return frozenset()
    cpus: set[int] = set()
    for item in dict.fromkeys(text.split(",")):  # a repeated range is expanded only once
        ends = [end.strip() for end in item.split("-")]
        if len(ends) > 2 or not all(end.isascii() and end.isdigit() for end in ends):
            raise TopologyError(f"{text!r} is not a CPU list; write numbers and ranges, such as 0-3,8")
        if any(len(end) > 9 or int(end) >= MAX_CPUS for end in ends):
            raise TopologyError(f"{item.strip()!r} is past the highest CPU index, {MAX_CPUS - 1}")
        first, last = int(ends[0]), int(ends[-1])
        if last < first:
            raise TopologyError(f"the range {item.strip()!r} runs backwards; write {last}-{first}")
        cpus.update(range(first, last + 1))
    return frozenset(cpus)


def format_cpu_list(cpus: Iterable[int]) -> str:
    """Write indexes in order, with neighbours joined into ranges."""
    runs: list[list[int]] = []  # each is [first, last]
    for cpu in sorted(set(cpus)):
        if runs and runs[-1][1] == cpu - 1:
            runs[-1][1] = cpu
        else:
            runs.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
