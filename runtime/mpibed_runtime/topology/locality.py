"""How near a bound process is to another process, or to a device."""

from collections.abc import Iterable

from .model import Cpus, Device, Level, Topology, format_cpu_list, parse_cpu_list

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
    fields = []
    for tag, level in _TAGS.items():
        if objects := topology.touching(level, binding):
            fields.append(tag + format_cpu_list(each.logical for each in objects))
    return ":".join(fields)


def shared_levels(first: str | None, second: str | None) -> frozenset[Level]:
    """Return the levels at which two processes of one node share an object. They always share the machine.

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

    It is None if no object below the machine covers the binding. This models pmix_hwloc_compute_distances.
    """
    binding = frozenset(cpus)
    # The objects that contain the whole binding, from the machine (depth 0) inwards.
    covering = [(depth, each) for depth, each in topology.tree if binding <= each.cpus]
    if len(covering) < 2:
        return None
    height = 1 + max(depth for depth, _ in topology.tree)
    # A device is attached to the outermost object that has exactly its CPUs.
    device_cpus = device.cpus or topology.cpus
    device_depth = next(depth for depth, each in topology.tree if each.cpus == device_cpus)
    common_depth = max(
        depth for depth, each in covering if depth <= device_depth and device_cpus <= each.cpus
    )
    if common_depth > 0:
        return height - common_depth
    # Only the machine holds both. PMIx then makes the distance larger than any within a package.
    binding_depth, _ = covering[-1]
    return height + binding_depth
