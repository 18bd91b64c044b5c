"""ORTE's mappers (rmaps_rr_mappers.c, rmaps_ppr.c, rmaps_seq.c, rmaps_rank_file.c).

The round-robin mappers decide only how many processes each node gets. A node then deals its processes out
to its objects in turn.
"""

from collections.abc import Iterator
from itertools import cycle, islice

from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.explicit import rankfile_node, sequence
from mpibed_runtime.launch.rmaps.placement import JobNode, Placement
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy
from mpibed_runtime.launch.rmaps.rankfile import read_rankfile, slot_list_cpus
from mpibed_runtime.topology import Level, Object

Shares = Iterator[tuple[JobNode, int]]
"""What a round-robin mapper yields: a node, and how many more processes it takes.

The caller adds those processes before it asks for the next pair, so a mapper sees `free_slots` change. The
caller also stops once the program has all its ranks, so a mapper may offer too many, or never end.
"""


def count_ranks(placement: Placement, program: Program) -> int:
    """Return a program's number of ranks. Without -n, that is as many as its mapper has places for."""
    if program.ranks:
        return program.ranks
    policy = placement.policy
    nodes = placement.nodes_for(program, policy.no_local)
    if policy.mapper is Mapper.PPR:
        return placement.pattern_size(nodes)
    if policy.mapper is Mapper.SEQUENTIAL and len(placement.programs) == 1:
        return len(list(sequence(placement, [0], 1)))
    if policy.mapper is Mapper.RANKFILE and policy.file and (lines := read_rankfile(policy.file)):
        return len(lines)
    return sum(node.slots for node in nodes)


def map_job(placement: Placement, counts: list[int]) -> None:
    if placement.policy.mapper is Mapper.SEQUENTIAL:
        _map_sequence(placement, counts)
        return
    bookmark = None  # the node at which the next program starts
    for index, ranks in enumerate(counts):
        nodes = _usable_nodes(placement, placement.programs[index])
        if placement.policy.mapper is Mapper.RANKFILE:
            _map_rankfile(placement, index, ranks, nodes)
            continue
        nodes = _rotated(nodes, bookmark)
        bookmark = nodes[0]
        if placement.policy.mapper is Mapper.PPR:
            _map_pattern(placement, index, ranks, nodes)
        else:
            last = _map_round_robin(placement, index, ranks or 1, nodes)
            if placement.policy.span and placement.policy.mapper is Mapper.OBJECT:
                bookmark = last


def _usable_nodes(placement: Placement, program: Program) -> list[JobNode]:
    named = placement.nodes_for(program, placement.policy.no_local)
    nodes = []
    for node in placement.nodes:  # in the order of the allocation, whatever order the program names them in
        # Unlike PRRTE, ORTE still uses a node that is exactly at its max_slots.
        past_max_slots = 0 < node.host.max_slots < len(node.processes)
        has_room = placement.policy.oversubscribe or node.free_slots > 0
        if node in named and has_room and not past_max_slots:
            nodes.append(node)
    if not nodes:
        raise errors.no_nodes(program, 1)
    return nodes


def _rotated(nodes: list[JobNode], bookmark: JobNode | None) -> list[JobNode]:
    """Rotate the nodes so that they start at the first one, from the bookmark on, that has a free slot."""
    if bookmark in nodes:
        nodes = _starting_at(bookmark, nodes)
    start = next((node for node in nodes if node.free_slots > 0), nodes[0])
    # If all are full, ORTE moves to the least loaded node, but only if the last node is less loaded than the
    # first. Of equally loaded nodes it takes the last.
    if start.free_slots <= 0 and nodes[-1].free_slots > start.free_slots:
        start = max(reversed(nodes), key=lambda node: node.free_slots)
    return _starting_at(start, nodes)


def _starting_at(start: JobNode, nodes: list[JobNode]) -> list[JobNode]:
    position = nodes.index(start)
    return nodes[position:] + nodes[:position]


def _map_round_robin(placement: Placement, index: int, ranks: int, nodes: list[JobNode]) -> JobNode:
    """Map one program by slot, by node or by object. Return the last node used."""
    policy, program = placement.policy, placement.programs[index]
    if not policy.oversubscribe and ranks > sum(node.free_slots for node in nodes):
        raise errors.not_enough_slots(program, ranks)
    if policy.mapper is Mapper.OBJECT:
        # Nodes without such objects are left out. If no node has any, ORTE maps by slot.
        if having := [node for node in nodes if node.topology.objects(policy.level)]:
            nodes = having
        else:
            policy.mapper, policy.level = Mapper.SLOT, Level.MACHINE
    goal = placement.size + ranks
    while open_nodes := [node for node in nodes if not _is_full(policy, node)]:
        if last := _hand_out(placement, index, open_nodes, goal):
            return last
    raise errors.not_enough_slots(program, ranks)


def _hand_out(placement: Placement, index: int, nodes: list[JobNode], goal: int) -> JobNode | None:
    """Add processes until the job has `goal`. Return the last node, or None if a share did not fit."""
    policy, ranks = placement.policy, goal - placement.size
    spans = policy.span and policy.mapper is Mapper.OBJECT
    for node, count in _shares(policy, nodes, ranks):
        objects = node.topology.objects(policy.level)
        for _ in range(min(count, goal - placement.size)):
            if _is_full(policy, node):
                return None
            locale = objects[len(node.processes) % len(objects)]
            if policy.mapper is Mapper.OBJECT:
                _check_cpus(policy, node, locale)
            placement.add(node, index, locale)
        if node.free_slots < 0 and not (policy.oversubscribe or spans):
            break
        if placement.size == goal:
            return node
    raise errors.not_enough_slots(placement.programs[index], ranks)


def _is_full(policy: Policy, node: JobNode) -> bool:
    """Say whether a node must be passed over, whatever its share is."""
    spans = policy.span and policy.mapper is Mapper.OBJECT
    return node.at_max_slots if policy.oversubscribe else spans and node.free_slots <= 0


def _shares(policy: Policy, nodes: list[JobNode], ranks: int) -> Shares:
    if policy.mapper is Mapper.NODE:
        return _by_node(policy, nodes, ranks)
    if policy.mapper is not Mapper.OBJECT:
        return _by_slot(policy, nodes, ranks)
    if policy.span:
        return _across_objects(policy, nodes, ranks)
    return _by_object(policy, nodes)


def _quota(policy: Policy, node: JobNode, otherwise: int) -> int:
    """Return the processes that --npernode or --npersocket gives a node, or `otherwise` without those."""
    if policy.quota is None:
        return otherwise
    per_object, level = policy.quota
    return per_object * len(node.topology.objects(level))


def _even_share(total: int, sharing: int, position: int) -> int:
    """Divide a total among several. Those in the first positions get one more, to use up the remainder."""
    even, extra = divmod(total, sharing)
    return even + 1 if position < extra else even


def _by_slot(policy: Policy, nodes: list[JobNode], ranks: int) -> Shares:
    """Fill each node's slots in turn, and then share any remaining ranks evenly."""
    for node in nodes:
        if node.free_slots > 0:
            count = _quota(policy, node, node.free_slots)
            ranks -= count
            yield node, count
    for position, node in enumerate(nodes):
        yield node, max(0, node.free_slots) + _even_share(ranks, len(nodes), position)


def _by_node(policy: Policy, nodes: list[JobNode], ranks: int) -> Shares:
    """Share the ranks evenly, in rounds. Slots limit a node's share, unless there are too few in all."""
    overfull = ranks > sum(max(0, node.free_slots) for node in nodes)
    # ORTE divides by the number of nodes that took part in the round before, even if some are now full.
    sharing = len(nodes)
    while True:
        open_nodes = [node for node in nodes if overfull or policy.quota or node.free_slots > 0]
        before = ranks
        for position, node in enumerate(open_nodes):
            count = _even_share(max(before, sharing), sharing, position)
            if not overfull:
                count = min(count, node.free_slots)
            count = _quota(policy, node, count)
            ranks -= count
            yield node, count
        if ranks == before:  # no node took any
            return
        sharing = len(open_nodes)


def _by_object(policy: Policy, nodes: list[JobNode]) -> Shares:
    """Fill each node's slots in turn, and then oversubscribe the nodes one process at a time."""
    for node in nodes:
        yield node, max(0, _quota(policy, node, node.free_slots))
    for node in cycle(nodes):
        yield node, max(1, _quota(policy, node, node.free_slots))


def _across_objects(policy: Policy, nodes: list[JobNode], ranks: int) -> Shares:
    """Share evenly among all objects of all nodes, whatever slots they have."""
    objects = sum(len(node.topology.objects(policy.level)) for node in nodes)
    even, extra = divmod(max(ranks, objects), objects)
    for node in nodes:
        here = len(node.topology.objects(policy.level))
        yield node, here * _quota(policy, node, even) + min(here, extra)
        extra = max(0, extra - here)


def _map_pattern(placement: Placement, index: int, ranks: int, nodes: list[JobNode]) -> None:
    policy, before = placement.policy, placement.size
    places = (
        (node, each)
        for node in nodes
        for each in node.topology.objects(policy.level)
        for _ in range(policy.per_object)
    )
    for node, locale in islice(places, ranks):
        placement.add(node, index, locale)
        _check_slots(placement, node, index)
    mapped = placement.size - before
    if ranks == 0 or mapped < ranks:
        raise errors.too_many_for_pattern(placement.programs[index], ranks, mapped, 1)


def _map_sequence(placement: Placement, counts: list[int]) -> None:
    for rank, (index, node, slot_list) in enumerate(sequence(placement, counts, 1)):
        process = placement.add(node, index)
        process.rank = rank
        _check_slots(placement, node, index)
        if slot_list:
            # ORTE reads whatever follows the host as CPUs, and `slots=2` comes out as package 0.
            if "=" in slot_list:
                slot_list = "S0"
            process.cpus = slot_list_cpus(slot_list, node, placement.policy.hwthreads)
            # The CPUs are set here, so keep the later binding by level from replacing them.
            placement.policy.binding, placement.policy.binding_given = NOT_BOUND, True


def _map_rankfile(placement: Placement, index: int, ranks: int, nodes: list[JobNode]) -> None:
    """Map by a rankfile, by --cpu-set, or by both. A rank without a line is bound to the whole CPU list."""
    policy = placement.policy
    # The CPUs are set here, so keep the later binding by level from replacing them.
    policy.binding, policy.binding_given = NOT_BOUND, True
    lines = read_rankfile(policy.file) if policy.file else {}
    # Full nodes stay in this list, so that +n1 means the same node for every program.
    named = placement.nodes_for(placement.programs[index], policy.no_local)
    listed = [node for node in placement.nodes if node in named]
    for _ in range(ranks):
        rank = placement.size
        if policy.cpu_list and rank not in lines:
            emptiest = min(nodes, key=lambda each: (each.at_max_slots, len(each.processes)))
            if emptiest.at_max_slots:
                raise errors.not_enough_slots(placement.programs[index], ranks)
            node = next((each for each in nodes if each.free_slots > 0), emptiest)
        else:
            node = rankfile_node(placement, lines, listed, 1, 1)
        process = placement.add(node, index)
        process.rank = rank
        _check_slots(placement, node, index)
        slot_list = lines[rank].slot_list if rank in lines else policy.cpu_list
        process.cpus = slot_list_cpus(slot_list or "", node, policy.hwthreads)


def _check_cpus(policy: Policy, node: JobNode, locale: Object) -> None:
    if policy.cpus_per_rank > len(node.units_inside(locale.cpus, policy.hwthreads)):
        raise errors.mapped_too_low(policy.cpus_per_rank, policy.level, 1)


def _check_slots(placement: Placement, node: JobNode, index: int) -> None:
    if node.free_slots < 0 and not placement.policy.oversubscribe:
        raise errors.not_enough_slots(placement.programs[index], len(node.processes))
