"""Placement as ORTE does it, in Open MPI 4.1 (orte/mca/rmaps): all is mapped, then ranked, then bound.

`directives` reads the `Policy`, and this module fills in its defaults. `mapping` and `binding` do the work,
and `display` shows the result. `RULES` gathers them.
"""

from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.orte.binding import bind
from mpibed_runtime.launch.rmaps.orte.directives import read_policy
from mpibed_runtime.launch.rmaps.orte.display import display, report_bindings
from mpibed_runtime.launch.rmaps.orte.mapping import count_ranks, map_job
from mpibed_runtime.launch.rmaps.placement import Placement, Rules
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy, Ranking
from mpibed_runtime.launch.rmaps.ranking import rank
from mpibed_runtime.topology import Level


def _arrange(placement: Placement) -> None:
    policy = placement.policy
    counts = [count_ranks(placement, program) for program in placement.programs]
    _choose_defaults(policy, sum(counts))
    map_job(placement, counts)
    # One oversubscribed node turns the default binding off for the whole job.
    if not policy.binding_given and any(node.free_slots < 0 for node in placement.nodes):
        policy.binding = NOT_BOUND
    if policy.mapper not in (Mapper.SEQUENTIAL, Mapper.RANKFILE):
        _rank(placement)
    for node in placement.nodes:
        for local_rank, process in enumerate(sorted(node.processes, key=lambda each: each.rank)):
            process.local_rank = local_rank
        # Each daemon usually works out the bindings of its own node. But mpirun sends a sequential map in
        # finished form, with the default binding only on its own node.
        is_left_out = policy.mapper is Mapper.SEQUENTIAL and not (node.host.is_local or policy.binding_given)
        if node.processes and not is_left_out:
            bind(node, policy)


def _choose_defaults(policy: Policy, size: int) -> None:
    usual = Level.NUMA if size > 2 else policy.cpu_level
    if not policy.binding_given:
        policy.binding = policy.level if policy.mapper is Mapper.OBJECT else usual
    if policy.mapper is None:
        policy.mapper, policy.level = Mapper.OBJECT, usual


def _rank(placement: Placement) -> None:
    policy = placement.policy
    for node in placement.used:
        if not node.topology.objects(policy.ranking_level):
            if policy.ranking_given:
                raise errors.no_objects(policy.ranking_level, node.name, 1)
            policy.ranking, policy.ranking_level = Ranking.SLOT, Level.MACHINE
    rank(placement, policy.ranking or Ranking.SLOT, policy.ranking_level)


RULES = Rules(read_policy, _arrange, display, report_bindings)
