"""ORTE's binding (rmaps_base_binding.c). Each daemon binds its own node, and counts processes per object."""

from itertools import chain

from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.placement import JobNode
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Policy
from mpibed_runtime.launch.rmaps.rankfile import slot_list_cpus
from mpibed_runtime.topology import Level

_LOST_DAEMON = 205  # mpirun's exit status


def bind(node: JobNode, policy: Policy) -> None:
    level = policy.binding or NOT_BOUND
    if policy.ordered:
        _bind_in_order(node, policy)
    elif level is not NOT_BOUND and (policy.binding_given or node.topology.cores):
        _bind_to_objects(node, policy, level)


def _bind_in_order(node: JobNode, policy: Policy) -> None:
    """Give each local rank one hardware thread of the list, even where a CPU is a core."""
    cpus = sorted(slot_list_cpus(policy.cpu_list or "*", node, policy.hwthreads))
    if len(node.processes) > len(cpus):
        raise errors.no_cpus(node.name, _status(node, policy))
    for process in node.processes:
        process.cpus = frozenset([cpus[process.local_rank]])


def _bind_to_objects(node: JobNode, policy: Policy, level: Level) -> None:
    objects = node.topology.objects(level)
    if not objects:
        raise errors.no_objects(level, node.name, _status(node, policy))
    # Both are by logical index: the CPUs that each object has, and the processes bound to it so far.
    room = [len(node.units_inside(each.cpus, policy.hwthreads)) for each in objects]
    load = [node.others.count(each.cpus) for each in objects]
    for process in node.processes:
        if process.locale.level is level:
            chosen = [_nearest_with_room(process.locale.logical, load, room)]
        else:
            # Start at the least loaded object that touches the locale, and take one object for each CPU.
            near = [each.logical for each in node.topology.touching(level, process.locale.cpus)]
            first = min(near, key=lambda index: load[index], default=len(objects))
            chosen = list(range(first, first + max(1, policy.cpus_per_rank)))
        for index in chosen:
            if index >= len(objects):
                raise errors.no_cpus(node.name, _status(node, policy))
            load[index] += 1
            if load[index] > room[index] and not policy.overload:
                if policy.binding_given:
                    raise errors.overloaded(f"{level} on {node.name}", _status(node, policy))
                _unbind(node)  # a default binding that does not fit is dropped for the whole node
                return
        process.cpus = frozenset(cpu for index in chosen for cpu in objects[index].cpus)


def _nearest_with_room(start: int, load: list[int], room: list[int]) -> int:
    """Search upwards from the object that a process is mapped to, then downwards. If all are full, stay."""
    for index in chain(range(start, len(room)), reversed(range(start))):
        if load[index] < room[index]:
            return index
    return start


def _unbind(node: JobNode) -> None:
    for process in node.processes:
        process.cpus = None


def _status(node: JobNode, policy: Policy) -> int:
    """A daemon that cannot bind exits, which mpirun reports as a lost connection."""
    return _LOST_DAEMON if policy.launch and not node.host.is_local else 1
