"""PRRTE's mappers (rmaps_rr_mappers.c, rmaps_ppr.c, rmaps_seq.c, rmaps_rank_file.c)."""

from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.explicit import rankfile_node, sequence
from mpibed_runtime.launch.rmaps.layout import Layout, Node
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper
from mpibed_runtime.launch.rmaps.prrte.binding import Binder
from mpibed_runtime.launch.rmaps.prrte.statuses import BAD_PARAMETER, OUT_OF_RESOURCE, REFUSED, RESOURCE_BUSY
from mpibed_runtime.launch.rmaps.rankfile import read_rankfile, slot_list_cpus
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import step

Slots = dict[Node, int]
"""The nodes that one program may use, with the slots that each offers it."""


def count_ranks(layout: Layout, program: Program) -> int:
    """Return the ranks of a program; 0 where a file will say."""
    policy = layout.policy
    if program.ranks or policy.mapper in (Mapper.SEQUENTIAL, Mapper.RANKFILE):
        return program.ranks or 0
    if len(layout.programs) > 1:
        raise HelpError(
            "multi-apps-and-zero-np", "With several programs, give each its own -n.", BAD_PARAMETER
        )
    slots = _slots(layout, program)
    if policy.per_object:
        return layout.pattern_size(slots)
    if policy.cpu_list:
        return len(policy.cpu_list.split(","))
    if policy.cpus_per_rank > 1:
        fit = sum(len(node.units(policy.hwthreads)) // policy.cpus_per_rank for node in slots)
        return max(1, min(fit, sum(slots.values())))
    return sum(slots.values())


def map_job(layout: Layout, counts: list[int]) -> None:
    policy, binder = layout.policy, Binder(layout)
    if policy.mapper is Mapper.SEQUENTIAL:
        _map_sequence(binder, counts)
        return
    for index, (program, ranks) in enumerate(zip(layout.programs, counts, strict=True)):
        binder.start_program()
        if policy.mapper is Mapper.RANKFILE:
            _map_rankfile(binder, index, ranks)
            continue
        slots = _slots(layout, program)
        if ranks > sum(slots.values()) and not policy.oversubscribe:
            raise errors.not_enough_slots(program, ranks, REFUSED if policy.mapper is Mapper.PPR else 1)
        goal = layout.size + ranks
        _MAPPERS[policy.mapper](binder, index, slots, goal)
        if policy.mapper is Mapper.PPR and layout.size < goal:
            raise errors.too_many_for_pattern(program, ranks, ranks - goal + layout.size, REFUSED)
        if layout.size < goal or not ranks:
            raise _failed_to_map(layout, program, ranks)


def _slots(layout: Layout, program: Program) -> Slots:
    slots = {
        node: 0 if node.free_slots <= 0 else node.free_slots if given is None else given
        for node, given in layout.nodes_for(program, layout.policy.no_local).items()
        if (node.free_slots > 0 or layout.policy.oversubscribe) and not node.at_max_slots
    }
    if not slots:
        raise errors.no_nodes(program, REFUSED if program.ranks else RESOURCE_BUSY)
    return slots


def _failed_to_map(layout: Layout, program: Program, ranks: int) -> HelpError:
    text = (
        f"Your job failed to map: the nodes have too few slots, objects or CPUs for the {ranks} rank(s) of\n"
        f"{program.argv[0]}. Use fewer ranks, --bind-to none, or the binding qualifier overload-allowed.\n\n"
        f"  Policy: {layout.policy.describe()}"
    )
    return HelpError("failed-map", text, REFUSED)


def _by_slot(binder: Binder, index: int, slots: Slots, goal: int) -> None:
    """Also maps a CPU list, where a node takes one rank for each item of it, even a range."""
    policy = binder.policy

    def fill(node: Node, wanted: int) -> None:
        wanted = wanted if policy.oversubscribe else min(wanted, slots[node])
        if binder.layout.size < goal:
            level = binder.level_for(node, wanted, wanted, slots[node])
            binder.fill(node, index, node.machine, wanted, level, goal)

    for node, offered in slots.items():
        by_list = policy.cpu_list and (policy.ordered or not policy.overload)
        fill(node, len((policy.cpu_list or "").split(",")) if by_list else offered)
    if policy.oversubscribe or not policy.cpu_list:
        even, extra = divmod(goal - binder.layout.size, len(slots))
        for position, node in enumerate(slots):
            fill(node, even + (position < extra))


def _by_node(binder: Binder, index: int, slots: Slots, goal: int) -> None:
    """Deal out equal shares. A node that takes less lowers the share of those after it."""
    layout, before = binder.layout, -1
    while before < layout.size < goal:
        before = layout.size
        share = max(1, (goal - layout.size) // len(slots))
        for node, offered in slots.items():
            if layout.size < goal:
                share = share if binder.policy.oversubscribe else min(share, offered)
                level = binder.level_for(node, share, share, offered)
                share = binder.admits(node, node.machine, share, level) or share
                binder.fill(node, index, node.machine, share, level, goal)


def _by_object(binder: Binder, index: int, slots: Slots, goal: int) -> None:
    """Stay on a node, one rank to each object in turn, until its slots or an object's CPUs run out.

    With SPAN, move on after each turn.
    """
    layout, policy, before = binder.layout, binder.policy, -1
    while before < layout.size < goal:
        before = layout.size
        for node in slots:
            while _one_turn(binder, index, node, goal) and not policy.span:
                pass


def _one_turn(binder: Binder, index: int, node: Node, goal: int) -> bool:
    """Return whether every object took a rank."""
    objects = node.topology.objects(binder.policy.level)
    taken = 0
    for each in objects:
        if binder.layout.size < goal and (binder.policy.overload or binder.count(node, each) >= binder.width):
            taken += binder.fill(node, index, each, 1, binder.level, goal)
    return 0 < taken == len(objects)


def _by_pattern(binder: Binder, index: int, slots: Slots, goal: int) -> None:
    policy = binder.policy
    for node, offered in slots.items():
        objects = node.topology.objects(policy.level)
        if binder.layout.size < goal:
            ranks = policy.per_object * len(objects)
            level = binder.level_for(node, ranks * binder.width, ranks, offered)
            for each in objects:
                binder.fill(node, index, each, policy.per_object, level, goal)


def _map_sequence(binder: Binder, counts: list[int]) -> None:
    layout = binder.layout
    for rank, (index, node, _) in enumerate(sequence(layout, counts, REFUSED)):
        if not binder.fill(node, index, node.machine, 1, binder.level, rank + 1):
            raise _failed_to_map(layout, layout.programs[index], rank + 1)
        node.processes[-1].rank = rank


@step
def rankfile_nodes(layout: Layout, program: Program) -> list[Node]:
    """Return the nodes that a rankfile's `+n0`, `+n1`, ... count through.

    Full nodes stay in the list, so that an index means the same node for every program.
    """
    return list(layout.nodes_for(program))


def _map_rankfile(binder: Binder, index: int, ranks: int) -> None:
    layout, policy = binder.layout, binder.policy
    lines = read_rankfile(policy.file or "", REFUSED)
    nodes = rankfile_nodes(layout, layout.programs[index])
    for _ in range(ranks or max(1, len(lines))):
        node, rank = rankfile_node(layout, lines, nodes, REFUSED, BAD_PARAMETER), layout.size
        if not binder.admits(node, node.machine, 1, binder.level):
            raise errors.rankfile_host(lines[rank].host, REFUSED)
        process = layout.add(node, index)
        process.rank, slot_list = rank, lines[rank].slot_list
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
