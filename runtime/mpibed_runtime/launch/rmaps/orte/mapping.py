"""ORTE's mappers (rmaps_rr_mappers.c, rmaps_ppr.c, rmaps_seq.c, rmaps_rank_file.c).

The round-robin mappers decide only how many processes each node gets. A node then deals its processes out
to its objects in turn.
"""

from collections.abc import Iterator
from itertools import cycle, islice

from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.explicit import rankfile_node, sequence
from mpibed_runtime.launch.rmaps.layout import Layout, Node
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy
from mpibed_runtime.launch.rmaps.rankfile import read_rankfile, slot_list_cpus
from mpibed_runtime.topology import Level, Object

Shares = Iterator[tuple[Node, int]]
"""Nodes, each with how many more processes it takes. The caller adds them before it asks for the next."""


def count_ranks(layout: Layout, program: Program) -> int:
    """Without -n, ORTE counts mpirun's own node even under --nolocal."""
    if program.ranks:
        return program.ranks
    policy, nodes = layout.policy, layout.nodes_for(program)
    if policy.mapper is Mapper.PPR and policy.level in (Level.MACHINE, Level.PACKAGE):
        return layout.pattern_size(nodes)
    return sum(node.slots for node in nodes)


def map_job(layout: Layout, counts: list[int]) -> None:
    if layout.policy.mapper is Mapper.SEQUENTIAL:
        _map_sequence(layout, counts)
        return
    start = None
    for index, ranks in enumerate(counts):
        nodes = _usable_nodes(layout, layout.programs[index])
        if layout.policy.mapper is Mapper.RANKFILE:
            _map_rankfile(layout, index, ranks, nodes)
            continue
        nodes = _rotated(nodes, start)
        start = nodes[0]
        if layout.policy.mapper is Mapper.PPR:
            _map_pattern(layout, index, ranks, nodes)
        else:
            last = _map_round_robin(layout, index, ranks or 1, nodes)
            start = last if layout.policy.span and layout.policy.mapper is Mapper.OBJECT else start


def _usable_nodes(layout: Layout, program: Program) -> list[Node]:
    named = layout.nodes_for(program, layout.policy.no_local)
    nodes = [node for node in layout.nodes if node in named]
    nodes = [node for node in nodes if not 0 < node.host.max_slots < len(node.processes)]
    nodes = [node for node in nodes if layout.policy.oversubscribe or node.free_slots > 0]
    if not nodes:
        raise errors.no_nodes(program, 1)
    return nodes


def _rotated(nodes: list[Node], bookmark: Node | None) -> list[Node]:
    """Start where the last program did, or else at the next node with a free slot, or the least loaded."""
    at = nodes.index(bookmark) if bookmark in nodes else 0
    nodes = nodes[at:] + nodes[:at]
    start = next((node for node in nodes if node.free_slots > 0), nodes[0])
    if start.free_slots <= 0 and nodes[-1].free_slots > start.free_slots:
        start = max(reversed(nodes), key=lambda node: node.free_slots)
    return nodes[nodes.index(start) :] + nodes[: nodes.index(start)]


def _map_round_robin(layout: Layout, index: int, ranks: int, nodes: list[Node]) -> Node:
    """Return the last node used."""
    policy, program = layout.policy, layout.programs[index]
    if not policy.oversubscribe and ranks > sum(node.free_slots for node in nodes):
        raise errors.not_enough_slots(program, ranks)
    if policy.mapper is Mapper.OBJECT:
        if having := [node for node in nodes if node.topology.objects(policy.level)]:
            nodes = having
        else:
            policy.mapper, policy.level = Mapper.SLOT, Level.MACHINE
    spans = policy.span and policy.mapper is Mapper.OBJECT
    sharers = {Mapper.SLOT: _by_slot, Mapper.NODE: _by_node}
    share = _across_objects if spans else sharers.get(policy.mapper or Mapper.SLOT, _by_object)
    goal = layout.size + ranks
    for node, count in share(policy, nodes, ranks):
        objects = node.topology.objects(policy.level)
        for _ in range(min(count, goal - layout.size)):
            locale = objects[len(node.processes) % len(objects)]
            if policy.mapper is Mapper.OBJECT:
                _check_cpus(policy, node, locale)
            layout.add(node, index, locale)
        if node.free_slots < 0 and not (policy.oversubscribe or spans):
            raise errors.not_enough_slots(program, ranks)
        if layout.size == goal:
            return node
    raise errors.not_enough_slots(program, ranks)


def _quota(policy: Policy, node: Node, otherwise: int) -> int:
    return policy.quota[0] * len(node.topology.objects(policy.quota[1])) if policy.quota else otherwise


def _by_slot(policy: Policy, nodes: list[Node], ranks: int) -> Shares:
    for node in nodes:
        if node.free_slots > 0:
            count = _quota(policy, node, node.free_slots)
            ranks -= count
            yield node, count
    even, extra = divmod(ranks, len(nodes))
    for position, node in enumerate(nodes):
        yield node, max(0, node.free_slots) + even + (position < extra)


def _by_node(policy: Policy, nodes: list[Node], ranks: int) -> Shares:
    overfull = ranks > sum(max(0, node.free_slots) for node in nodes)
    sharing = len(nodes)
    while open_nodes := [node for node in nodes if overfull or policy.quota or node.free_slots > 0]:
        even, extra = divmod(max(ranks, sharing), sharing)
        sharing, before = len(open_nodes), ranks
        for position, node in enumerate(open_nodes):
            count = even + (position < extra)
            count = _quota(policy, node, count if overfull else min(count, node.free_slots))
            ranks -= count
            yield node, count
        if ranks == before:
            return


def _by_object(policy: Policy, nodes: list[Node], _ranks: int) -> Shares:
    for node in nodes:
        yield node, max(0, _quota(policy, node, node.free_slots))
    for node in cycle(nodes):
        yield node, max(1, _quota(policy, node, node.free_slots))


def _across_objects(policy: Policy, nodes: list[Node], ranks: int) -> Shares:
    """Share evenly among all objects of all nodes. Slots count only in their sum."""
    objects = sum(len(node.topology.objects(policy.level)) for node in nodes)
    even, extra = divmod(max(ranks, objects), objects)
    for node in nodes:
        here = len(node.topology.objects(policy.level))
        yield node, here * _quota(policy, node, even) + min(here, extra)
        extra = max(0, extra - here)


def _map_pattern(layout: Layout, index: int, ranks: int, nodes: list[Node]) -> None:
    policy, before = layout.policy, layout.size
    places = (
        (node, each)
        for node in nodes
        for each in node.topology.objects(policy.level)
        for _ in range(policy.per_object)
    )
    for node, locale in islice(places, ranks):
        layout.add(node, index, locale)
        _check_slots(layout, node, index)
    if not 0 < ranks <= layout.size - before:
        raise errors.too_many_for_pattern(layout.programs[index], ranks, layout.size - before, 1)


def _map_sequence(layout: Layout, counts: list[int]) -> None:
    for rank, (index, node, slot_list) in enumerate(sequence(layout, counts, 1)):
        process = layout.add(node, index)
        process.rank = rank
        _check_slots(layout, node, index)
        if slot_list:
            # ORTE reads whatever follows the host as CPUs, and `slots=2` comes out as package 0.
            process.cpus = slot_list_cpus(
                "S0" if "=" in slot_list else slot_list, node, layout.policy.hwthreads
            )
            layout.policy.binding, layout.policy.binding_given = NOT_BOUND, True


def _map_rankfile(layout: Layout, index: int, ranks: int, nodes: list[Node]) -> None:
    """Also maps under `--cpu-set`, which binds every rank without a line to the whole list."""
    policy = layout.policy
    policy.binding, policy.binding_given = NOT_BOUND, True
    lines = read_rankfile(policy.file) if policy.file else {}
    for _ in range(ranks):
        rank = layout.size
        if policy.cpu_list and rank not in lines:
            emptiest = min(nodes, key=lambda each: len(each.processes))
            node = next((each for each in nodes if each.free_slots > 0), emptiest)
        else:
            node = rankfile_node(layout, lines, nodes, 1, 1)
        process = layout.add(node, index)
        process.rank = rank
        _check_slots(layout, node, index)
        slot_list = lines[rank].slot_list if rank in lines else policy.cpu_list
        process.cpus = slot_list_cpus(slot_list or "", node, policy.hwthreads)


def _check_cpus(policy: Policy, node: Node, locale: Object) -> None:
    if policy.cpus_per_rank > len(node.units_inside(locale.cpus, policy.hwthreads)):
        raise errors.mapped_too_low(policy.cpus_per_rank, policy.level, 1)


def _check_slots(layout: Layout, node: Node, index: int) -> None:
    if node.free_slots < 0 and not layout.policy.oversubscribe:
        raise errors.not_enough_slots(layout.programs[index], len(node.processes))
