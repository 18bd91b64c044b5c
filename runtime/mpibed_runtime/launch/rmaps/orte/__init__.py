"""Placement as ORTE does it, in Open MPI 4.1 (orte/mca/rmaps): all is mapped, then ranked, then bound."""

from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.layout import Layout
from mpibed_runtime.launch.rmaps.orte.binding import bind
from mpibed_runtime.launch.rmaps.orte.directives import read_policy
from mpibed_runtime.launch.rmaps.orte.display import display, report_bindings
from mpibed_runtime.launch.rmaps.orte.mapping import count_ranks, map_job
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy, Ranking
from mpibed_runtime.launch.rmaps.ranking import rank
from mpibed_runtime.launch.rmaps.rules import Rules
from mpibed_runtime.topology import Level


def _arrange(layout: Layout) -> None:
    policy = layout.policy
    counts = [count_ranks(layout, program) for program in layout.programs]
    _choose_defaults(policy, sum(counts))
    map_job(layout, counts)
    if not policy.binding_given and any(node.free_slots < 0 for node in layout.nodes):
        policy.binding = NOT_BOUND
    if policy.mapper not in (Mapper.SEQUENTIAL, Mapper.RANKFILE):
        _rank(layout)
    for node in layout.nodes:
        for local_rank, process in enumerate(sorted(node.processes, key=lambda each: each.rank)):
            process.local_rank = local_rank
        # mpirun sends a sequential map complete, having bound only its own node.
        if node.processes and (policy.mapper is not Mapper.SEQUENTIAL or node.host.is_local):
            bind(node, policy)


def _choose_defaults(policy: Policy, size: int) -> None:
    usual = Level.NUMA if size > 2 else policy.cpu_level
    if not policy.binding_given:
        policy.binding = policy.level if policy.mapper is Mapper.OBJECT else usual
    if policy.mapper is None:
        policy.mapper, policy.level = Mapper.OBJECT, usual


def _rank(layout: Layout) -> None:
    policy = layout.policy
    for node in layout.used:
        if not node.topology.objects(policy.ranking_level):
            if policy.ranking_given:
                raise errors.no_objects(policy.ranking_level, node.name, 1)
            policy.ranking, policy.ranking_level = Ranking.SLOT, Level.MACHINE
    rank(layout, policy.ranking or Ranking.SLOT, policy.ranking_level)


RULES = Rules(read_policy, _arrange, display, report_bindings)
