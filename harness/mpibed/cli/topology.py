"""`mpibed topology`: draw a node."""

import json

import click

from mpibed.support.errors import UsageError
from mpibed.support.text import one_line, plural
from mpibed_runtime.topology import Device, Level, Object, Topology, TopologyError, format_cpu_list, load

_BRANCHES = {Level.PACKAGE: "Package {}", Level.GROUP: "Group", Level.L3: "L3 cache {}"}


@click.command()
@click.argument("source", metavar="FILE_OR_TEXT")
@click.option("--json", "as_json", is_flag=True, help="Print counts and devices as JSON.")
def command(source: str, as_json: bool) -> None:
    """Draw a node, from lstopo XML or from hwloc synthetic text such as "package:2 numa:1 core:4 pu:1"."""
    try:
        topology = load(source)
    except TopologyError as error:
        raise UsageError(str(error)) from None
    click.echo(json.dumps(_summary(topology), indent=2) if as_json else "\n".join(_drawing(topology)))


def _near(topology: Topology, device: Device) -> list[int]:
    return [numa.logical for numa in topology.touching(Level.NUMA, device.cpus)]


def _summary(topology: Topology) -> dict[str, object]:
    return {
        "packages": len(topology.packages),
        "numa_nodes": len(topology.numa_nodes),
        "cores": len(topology.cores),
        "pus": len(topology.pus),
        "devices": [
            {"name": device.name, "numa_nodes": _near(topology, device)} for device in topology.devices
        ],
    }


class _Branch:
    def __init__(self, label: str, cpus: frozenset[int] = frozenset()) -> None:
        self.label, self.cpus = label, cpus
        self.leaves: list[_Branch] = []
        self.branches: list[_Branch] = []
        self.cores: list[Object] = []

    def holder(self, cpus: frozenset[int]) -> "_Branch":
        """Return the innermost branch that has all of these CPUs."""
        inner = next((branch for branch in self.branches if cpus and cpus <= branch.cpus), None)
        return inner.holder(cpus) if inner else self

    def lines(self) -> list[str]:
        children = [*self.leaves, *self.branches]
        if self.cores:
            numbers = format_cpu_list(core.logical for core in self.cores)
            cpus = format_cpu_list(cpu for core in self.cores for cpu in core.cpus)
            noun = "Cores" if self.cores[0].level is Level.CORE else "PUs"
            children.append(_Branch(f"{noun} {numbers}: CPUs {cpus}"))
        lines = [self.label]
        for child in children:
            first, *rest = child.lines()
            joint, margin = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
            lines += [joint + first, *(margin + line for line in rest)]
        return lines


def _drawing(topology: Topology) -> list[str]:
    levels = {"package": Level.PACKAGE, "NUMA node": Level.NUMA, "core": Level.CORE, "PU": Level.PU}
    counts = ", ".join(plural(len(topology.objects(level)), noun) for noun, level in levels.items())
    machine = _Branch(f"Machine: {counts}", topology.cpus)
    for _, each in topology.tree:
        holder = machine.holder(each.cpus)
        if each.level is Level.PACKAGE or (each.level in _BRANCHES and each.cpus != holder.cpus):
            holder.branches.append(_Branch(_BRANCHES[each.level].format(each.logical), each.cpus))
    for numa in topology.numa_nodes:
        machine.holder(numa.cpus).leaves.append(_Branch(f"NUMA node {numa.logical}"))
    for device in topology.devices:
        where = f" at {device.pci}" if device.pci else ""
        label = f"NIC {device.name}{where}, near NUMA node {format_cpu_list(_near(topology, device))}"
        machine.holder(device.cpus).leaves.append(_Branch(one_line(label)))
    for core in topology.cores or topology.pus:
        machine.holder(core.cpus).cores.append(core)
    return machine.lines()
