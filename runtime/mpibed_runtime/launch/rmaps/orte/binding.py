"""ORTE's binding (rmaps_base_binding.c). Each daemon binds its own node, and counts processes per object."""

from collections.abc import Iterator

from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.layout import Node
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Policy
from mpibed_runtime.launch.rmaps.rankfile import slot_list_cpus
from mpibed_runtime.topology import Level, Object

_LOST_DAEMON = 205


def bind(node: Node, policy: Policy) -> None:
    level = policy.binding or NOT_BOUND
    if policy.ordered:
        _bind_in_order(node, policy)
    elif level is not NOT_BOUND and (policy.binding_given or node.topology.cores):
        _bind_to_objects(node, policy, level)


def _bind_in_order(node: Node, policy: Policy) -> None:
    """Give each local rank one hardware thread of the list, even where a CPU is a core."""
    cpus = sorted(slot_list_cpus(policy.cpu_list or "*", node, policy.hwthreads))
    if len(node.processes) > len(cpus):
        raise errors.no_cpus(node.name, _status(node, policy))
    for process in node.processes:
        process.cpus = frozenset([cpus[process.local_rank]])


def _bind_to_objects(node: Node, policy: Policy, level: Level) -> None:
    objects = node.topology.objects(level)
    if not objects:
        raise errors.no_objects(level, node.name, _status(node, policy))
    room = [len(node.units_inside(each.cpus, policy.hwthreads)) for each in objects]
    load = [0] * len(objects)
    for process in node.processes:
        if process.locale.level is level:
            # Bound where it is mapped, it moves to a neighbour only if that object is full.
            with_room = (at for at in _outward(process.locale, len(objects)) if load[at] < room[at])
            chosen = [next(with_room, process.locale.logical)]
        else:
            near = [each.logical for each in node.topology.touching(level, process.locale.cpus)]
            first = min(near, key=load.__getitem__, default=len(objects))
            chosen = list(range(first, first + max(1, policy.cpus_per_rank)))
        for at in chosen:
            if at >= len(objects):
                raise errors.no_cpus(node.name, _status(node, policy))
            load[at] += 1
            if load[at] > room[at] and not policy.overload:
                if policy.binding_given:
                    raise errors.overloaded(f"{level} on {node.name}", _status(node, policy))
                _unbind(node)
                return
        process.cpus = frozenset(cpu for at in chosen for cpu in objects[at].cpus)


def _outward(start: Object, count: int) -> Iterator[int]:
    yield from range(start.logical, count)
    yield from reversed(range(start.logical))


def _unbind(node: Node) -> None:
    for process in node.processes:
        process.cpus = None


def _status(node: Node, policy: Policy) -> int:
    """A daemon that cannot bind exits, which mpirun reports as a lost connection."""
    return _LOST_DAEMON if policy.launch and not node.host.is_local else 1
