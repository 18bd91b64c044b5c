"""How near a bound process is to another process, or to a device."""

from collections.abc import Iterable

from .cpulist import format_cpu_list, parse_cpu_list
from .model import Cpus, Device, Level, Topology

# In the order of the fields of a locality string under hwloc 2.
_TAGS = {
    "SK": Level.PACKAGE,
    "L3": Level.L3,
    "L2": Level.L2,
    "L1": Level.L1,
    "CR": Level.CORE,
    "HT": Level.PU,
    "NM": Level.NUMA,
}


def locality_string(topology: Topology, cpus: Iterable[int] | None) -> str | None:
    """Name the objects that a binding touches, as in `SK0:L30:CR0:HT0-1:NM0`. Unbound (None) has none."""
    if cpus is None:
        return None
    binding = frozenset(cpus)
    touched = {tag: topology.touching(level, binding) for tag, level in _TAGS.items()}
    return ":".join(
        tag + format_cpu_list(each.logical for each in objects) for tag, objects in touched.items() if objects
    )


def shared_levels(first: str | None, second: str | None) -> frozenset[Level]:
    """Return the levels at which two processes of one node meet. The machine is always among them.

    A missing string, or a field with no known tag, adds nothing.
    """
    ours, theirs = _fields(first), _fields(second)
    shared = (level for level, indexes in ours.items() if indexes & theirs.get(level, frozenset()))
    return frozenset({Level.MACHINE, *shared})


def _fields(locality: str | None) -> dict[Level, Cpus]:
    fields = (locality or "").split(":")
    return {_TAGS[field[:2]]: parse_cpu_list(field[2:]) for field in fields if field[:2] in _TAGS}


def device_distance(topology: Topology, cpus: Iterable[int], device: Device) -> int | None:
    """Return PMIx's distance from a binding to a device; smaller is nearer.

    It is None for a binding that only the whole machine covers. Models pmix_hwloc_compute_distances.
    """
    binding = frozenset(cpus)
    around = [(depth, each) for depth, each in topology.tree if binding <= each.cpus]
    if len(around) < 2:
        return None
    height = 1 + max(depth for depth, _ in topology.tree)
    anchor = device.cpus or topology.cpus
    hangs_at = next(depth for depth, each in topology.tree if each.cpus == anchor)
    common = max(depth for depth, each in around if depth <= hangs_at and anchor <= each.cpus)
    return height - common if common else height + around[-1][0]
