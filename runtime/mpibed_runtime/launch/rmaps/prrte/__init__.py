"""Placement as PRRTE 3.0 does it, in Open MPI 5.0 (src/mca/rmaps): each process is bound as it is mapped.

`directives` reads the `Policy`, and this module fills in its defaults. `mapping` chooses each process's
object, and has a `binding.Binder` add the process there. `display` shows the result. `RULES` gathers them.
"""

from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.placement import Placement, Rules
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy, Ranking
from mpibed_runtime.launch.rmaps.prrte.directives import read_policy
from mpibed_runtime.launch.rmaps.prrte.display import display, report_bindings
from mpibed_runtime.launch.rmaps.prrte.mapping import count_ranks, map_job
from mpibed_runtime.launch.rmaps.ranking import rank
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import Level

_OUTERMOST_FIRST = list(Level)


def _arrange(placement: Placement) -> None:
    policy = placement.policy
    _choose_mapping(policy)
    counts = [count_ranks(placement, program) for program in placement.programs]
    if policy.maps_too_low:
        raise errors.mapped_too_low(policy.cpus_per_rank, policy.level, errors.REFUSED)
    _choose_ranking(policy)
    _choose_binding(policy, sum(counts))
    map_job(placement, counts)
    if policy.ranking:
        rank(placement, policy.ranking, policy.level)
    for node in placement.used:
        for local_rank, process in enumerate(node.processes):
            process.local_rank = local_rank


def _choose_mapping(policy: Policy) -> None:
    """By default, map by the objects that the user binds to. Unlike in 4.1, the job's size plays no part."""
    if policy.mapper:
        return
    level = policy.binding if policy.binding_given else None
    if policy.cpus_per_rank > 1 or level is NOT_BOUND:
        policy.mapper = Mapper.SLOT
    else:
        policy.mapper, policy.level = Mapper.OBJECT, level or policy.cpu_level


def _choose_ranking(policy: Policy) -> None:
    if policy.mapper in (Mapper.SEQUENTIAL, Mapper.RANKFILE):
        policy.ranking = None  # these mappers give the ranks themselves
        return
    if policy.ranking is None:
        if policy.mapper is Mapper.NODE:
            policy.ranking = Ranking.NODE
        elif policy.span and policy.mapper is not Mapper.SLOT:
            policy.ranking = Ranking.SPAN
        elif policy.mapper is Mapper.OBJECT:
            policy.ranking = Ranking.FILL
        else:
            policy.ranking = Ranking.SLOT
    if policy.ranking in (Ranking.FILL, Ranking.SPAN) and policy.level is Level.MACHINE:
        text = f"Ranking by {policy.ranking} needs a mapping by object, such as --map-by package."
        raise HelpError("must-map-by-obj", text, errors.REFUSED)


def _choose_binding(policy: Policy, size: int) -> None:
    if not policy.binding_given:
        # Oversubscription turns off even a binding that a variable has set. --bind-to and a rankfile stay.
        if policy.oversubscribe and policy.mapper is not Mapper.RANKFILE:
            policy.binding, policy.overload = NOT_BOUND, False
        elif policy.binding:
            policy.binding_given = True
        else:
            policy.binding, policy.if_supported = _usual_binding(policy, size), True
    binding = policy.binding or NOT_BOUND
    if binding is not NOT_BOUND and _OUTERMOST_FIRST.index(binding) < _OUTERMOST_FIRST.index(policy.level):
        text = (
            "A process can be bound only to the object that it is mapped to, or to one inside it, but this\n"
            f"binding lies above the mapping object:\n\n"
            f"  Mapping level: {policy.level}\n  Binding level: {binding}"
        )
        raise HelpError("bind-upwards", text, errors.MAP_FAILED)
    if policy.cpus_per_rank > 1 or policy.ordered:  # both hand out single CPUs, so they must bind to CPUs
        if not policy.binding_given:
            policy.binding, policy.binding_given = policy.cpu_level, True
        elif binding not in (Level.CORE, Level.PU):
            raise errors.conflict("PE or ORDERED", f"binding to {binding}", errors.BAD_PARAMETER)
        policy.hwthreads = policy.binding is Level.PU


def _usual_binding(policy: Policy, size: int) -> Level:
    if policy.cpus_per_rank or policy.mapper is Mapper.CPU_LIST:
        return policy.cpu_level
    if policy.level is not Level.MACHINE:
        return policy.level
    return policy.cpu_level if size <= 2 else Level.NUMA


RULES = Rules(read_policy, _arrange, display, report_bindings)
