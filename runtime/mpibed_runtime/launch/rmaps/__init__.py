"""Resource mapping: which hosts a job may use, and where each rank runs.

    hosts = allocate(options, variables, local_names)       # start a daemon on each of these
    job = place(options, variables, hosts, topologies)      # once every daemon has sent its topology

Mapping gives each process a node and an object in it, ranking numbers the processes, and binding gives each
its CPUs. The two series do all three by different `Rules`, which are in the packages `orte` and `prrte`. They
read the user's wishes into a `Policy`, and then fill in a `Placement`. The launcher gets a `JobMap`.

Everything here raises `HelpError` with real mpirun's exit status, or its subclass `NotModelledError`.
"""

from collections.abc import Mapping, Sequence

from mpibed_runtime.launch.options import Options
from mpibed_runtime.launch.rmaps import orte, prrte
from mpibed_runtime.launch.rmaps.allocation import Host, gather_hosts
from mpibed_runtime.launch.rmaps.placement import JobMap, Occupancy, Placement, RankPlacement, Rules
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.series.placement import LauncherKind
from mpibed_runtime.topology import Topology

__all__ = ["Host", "JobMap", "Occupancy", "RankPlacement", "allocate", "launches", "place"]

_RULES = {LauncherKind.ORTE: orte.RULES, LauncherKind.PRRTE: prrte.RULES}


def allocate(options: Options, variables: Variables, local_names: Sequence[str]) -> list[Host]:
    """Return the job's hosts. `local_names` are mpirun's own host name, then its addresses."""
    policy = _rules(variables).read_policy(options, variables)
    for topic, text in policy.notices:
        variables.console.show_help(topic, text)
    return gather_hosts(options.programs, policy, variables.series.placement, local_names)


def launches(options: Options, variables: Variables) -> bool:
    """Return False for --do-not-launch.

    The caller then starts no daemon, gives `place` its own topology for every host, and only shows the map.
    """
    return _rules(variables).read_policy(options, variables).launch


def place(
    options: Options,
    variables: Variables,
    hosts: Sequence[Host],
    topologies: Mapping[str, Topology],
    occupancy: Occupancy | None = None,
) -> JobMap:
    """Map, rank and bind. `topologies` has one for each host's name. A spawned job has an `occupancy`."""
    rules = _rules(variables)
    policy = rules.read_policy(options, variables)
    status = variables.series.placement.bad_hostfile_status
    if occupancy and occupancy.may_oversubscribe and policy.oversubscribe is None:
        policy.oversubscribe = True
    running = occupancy.running if occupancy else {}
    placement = Placement(options.programs, policy, hosts, topologies, status, running)
    rules.arrange(placement)
    placements = [
        RankPlacement(process.rank, node.name, process.program, process.local_rank, process.cpus)
        for node in placement.used
        for process in node.processes
    ]
    return JobMap(
        placements=sorted(placements),
        slots=placement.slots,
        may_oversubscribe=bool(policy.oversubscribe),
        oversubscribed=frozenset(node.name for node in placement.nodes if node.free_slots < 0),
        display=rules.display(placement),
        binding_reports=rules.report_bindings(placement) if "bind" in placement.policy.displays else [],
        reason=placement.policy.describe(),
    )


def _rules(variables: Variables) -> Rules:
    return _RULES[variables.series.placement.launcher]
