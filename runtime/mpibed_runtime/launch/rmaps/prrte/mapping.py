"""PRRTE's mappers (rmaps_rr_mappers.c, rmaps_ppr.c, rmaps_seq.c, rmaps_rank_file.c).

Each `_by_` function maps the program with the given `index`, until the job has `goal` processes. It stops
short if it runs out of room, and `map_job` then reports the failure.
"""

from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.errors import BAD_PARAMETER, OUT_OF_RESOURCE, REFUSED, RESOURCE_BUSY
from mpibed_runtime.launch.rmaps.explicit import rankfile_node, sequence
from mpibed_runtime.launch.rmaps.placement import JobNode, Placement
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy
from mpibed_runtime.launch.rmaps.prrte.binding import Binder
from mpibed_runtime.launch.rmaps.rankfile import read_rankfile, slot_list_cpus
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import step

Slots = dict[JobNode, int]
"""The nodes that one program may use, with the slots that each offers it."""


def count_ranks(placement: Placement, program: Program) -> int:
    """Return a program's number of ranks. 0 means one for each line of the rankfile or the sequence."""
    policy = placement.policy
    if program.ranks or mapper_counts_ranks(policy):
        return program.ranks or 0
    if len(placement.programs) > 1:
        raise HelpError(
            "multi-apps-and-zero-np", "With several programs, give each its own -n.", BAD_PARAMETER
        )
    slots = _slots(placement, program)
    if policy.per_object:
        return placement.pattern_size(slots)
    if policy.cpu_list:
        return len(policy.cpu_list.split(","))
    return ranks_that_fit(policy, slots)


@step
def mapper_counts_ranks(policy: Policy) -> bool:
    """Say whether the mapper has a list, whose length is the number of ranks of a program without -n."""
    return policy.mapper in (Mapper.SEQUENTIAL, Mapper.RANKFILE)


@step
def ranks_that_fit(policy: Policy, slots: Slots) -> int:
    """Count a rank for each slot, as far as the CPUs go if each rank takes several."""
    if policy.cpus_per_rank > 1:
        fit = sum(len(node.units(policy.hwthreads)) // policy.cpus_per_rank for node in slots)
        return max(1, min(fit, sum(slots.values())))
    return sum(slots.values())


def map_job(placement: Placement, counts: list[int]) -> None:
    policy, binder = placement.policy, Binder(placement)
    if policy.mapper is Mapper.SEQUENTIAL:
        _map_sequence(binder, counts)
        return
    for index, (program, ranks) in enumerate(zip(placement.programs, counts, strict=True)):
        binder.start_program()
        if policy.mapper is Mapper.RANKFILE:
            _map_rankfile(binder, index, ranks)
            continue
        slots = _slots(placement, program)
        if ranks > sum(slots.values()) and not policy.oversubscribe:
            status = REFUSED if policy.mapper is Mapper.PPR else 1
            raise errors.not_enough_slots(program, ranks, status)
        before = placement.size
        goal = before + ranks
        _MAPPERS[policy.mapper](binder, index, slots, goal)
        if policy.mapper is Mapper.PPR and placement.size < goal:
            raise errors.too_many_for_pattern(program, ranks, placement.size - before, REFUSED)
        if placement.size < goal or not ranks:
            raise _failed_to_map(placement, program, ranks)


def _slots(placement: Placement, program: Program) -> Slots:
    slots = {}
    for node, given in placement.nodes_for(program, placement.policy.no_local).items():
        if node.at_max_slots:
            continue
        if node.free_slots > 0:
            slots[node] = node.free_slots if given is None else given
        elif placement.policy.oversubscribe:
            slots[node] = 0
    if not slots:
        raise errors.no_nodes(program, REFUSED if program.ranks else RESOURCE_BUSY)
    return slots


def _failed_to_map(placement: Placement, program: Program, ranks: int) -> HelpError:
    text = (
        f"Your job failed to map: the nodes have too few slots, objects or CPUs for the {ranks} rank(s) of\n"
        f"{program.argv[0]}. Use fewer ranks, --bind-to none, or the binding qualifier overload-allowed.\n\n"
        f"  Policy: {placement.policy.describe()}"
    )
    return HelpError("failed-map", text, REFUSED)


def _by_slot(binder: Binder, index: int, slots: Slots, goal: int) -> None:
    """Fill each node's slots in turn, and then share any remaining ranks evenly.

    With a CPU list, a node takes one rank for each item of the list instead. A range counts as one item.
    """
    policy = binder.policy

    def fill(node: JobNode, wanted: int) -> None:
        wanted = wanted if policy.oversubscribe else min(wanted, slots[node])
        if binder.placement.size < goal:
            level = binder.level_for(node, wanted, wanted, slots[node])
            binder.fill(node, index, node.machine, wanted, level, goal)

    for node, offered in slots.items():
        if policy.cpu_list and (policy.ordered or not policy.overload):
            fill(node, len(policy.cpu_list.split(",")))
        else:
            fill(node, offered)
    if policy.oversubscribe or not policy.cpu_list:
        even, extra = divmod(goal - binder.placement.size, len(slots))
        for position, node in enumerate(slots):
            fill(node, even + 1 if position < extra else even)


def _by_node(binder: Binder, index: int, slots: Slots, goal: int) -> None:
    """Give each node an equal share of the ranks, in rounds.

    As in PRRTE, one variable holds the share. So a node that takes less lowers it for the rest of the round.
    """
    placement = binder.placement
    while placement.size < goal:
        before = placement.size
        share = max(1, (goal - placement.size) // len(slots))
        for node, offered in slots.items():
            if placement.size < goal:
                share = share if binder.policy.oversubscribe else min(share, offered)
                level = binder.level_for(node, share, share, offered)
                share = binder.admits(node, node.machine, share, level) or share
                binder.fill(node, index, node.machine, share, level, goal)
        if placement.size == before:  # no node has room
            return


def _by_object(binder: Binder, index: int, slots: Slots, goal: int) -> None:
    """Stay on a node, one rank to each object in turn, until its slots or an object's CPUs run out.

    With SPAN, move on after each turn.
    """
    placement = binder.placement
    while placement.size < goal:
        before = placement.size
        for node in slots:
            may_have_room = _one_turn(binder, index, node, goal)
            while may_have_room and not binder.policy.span:
                may_have_room = _one_turn(binder, index, node, goal)
        if placement.size == before:  # no node has room
            return


def _one_turn(binder: Binder, index: int, node: JobNode, goal: int) -> bool:
    """Offer one rank to each object of a node, and return whether all of them took it."""
    objects = node.topology.objects(binder.policy.level)
    taken = 0
    for each in objects:
        # Overloading goes round the CPUs again only once all are used, so an object with none left waits.
        may_overload = binder.policy.overload and (binder.offer(node, each) or not binder.unused[node])
        if binder.placement.size < goal and (may_overload or binder.count(node, each) >= binder.width):
            taken += binder.fill(node, index, each, 1, binder.level, goal)
    return bool(objects) and taken == len(objects)


def _by_pattern(binder: Binder, index: int, slots: Slots, goal: int) -> None:
    policy = binder.policy
    for node, offered in slots.items():
        objects = node.topology.objects(policy.level)
        if binder.placement.size < goal:
            ranks = policy.per_object * len(objects)
            level = binder.level_for(node, ranks * binder.width, ranks, offered)
            for each in objects:
                binder.fill(node, index, each, policy.per_object, level, goal)


def _map_sequence(binder: Binder, counts: list[int]) -> None:
    placement = binder.placement
    for rank, (index, node, _) in enumerate(sequence(placement, counts, REFUSED)):
        if not map_next_in_sequence(binder, index, node):
            raise _failed_to_map(placement, placement.programs[index], rank + 1)
        node.processes[-1].rank = rank


@step
def map_next_in_sequence(binder: Binder, index: int, node: JobNode) -> bool:
    """Put one process on a node, and return whether the mapping can go on."""
    return bool(binder.fill(node, index, node.machine, 1, binder.level, binder.placement.size + 1))


@step
def rankfile_nodes(placement: Placement, program: Program) -> list[JobNode]:
    """Return the nodes that a rankfile's `+n0`, `+n1`, ... count through.

    Full nodes stay in the list, so that an index means the same node for every program.
    """
    return list(placement.nodes_for(program))


def _map_rankfile(binder: Binder, index: int, ranks: int) -> None:
    placement, policy = binder.placement, binder.policy
    lines = read_rankfile(policy.file or "", REFUSED)
    nodes = rankfile_nodes(placement, placement.programs[index])
    # An empty rankfile still tries one rank, so that it is refused for lacking a line.
    for _ in range(ranks or max(1, len(lines))):
        rank = placement.size
        node = rankfile_node(placement, lines, nodes, REFUSED, BAD_PARAMETER)
        if not binder.admits(node, node.machine, 1, binder.level):
            raise errors.rankfile_host(lines[rank].host, REFUSED)
        process = placement.add(node, index)
        process.rank = rank
        slot_list = lines[rank].slot_list
        if slot_list and (binder.level is not NOT_BOUND or policy.overload):
            process.cpus = slot_list_cpus(slot_list, node, policy.hwthreads, REFUSED)
            if not process.cpus <= binder.unused[node] and not policy.overload:
                raise errors.overloaded(f"the CPUs of rank {rank}, slot={slot_list},", OUT_OF_RESOURCE)
            binder.unused[node] -= process.cpus


_MAPPERS = {
    None: _by_slot,
    Mapper.SLOT: _by_slot,
    Mapper.CPU_LIST: _by_slot,
    Mapper.NODE: _by_node,
    Mapper.OBJECT: _by_object,
    Mapper.PPR: _by_pattern,
}
