"""Resource mapping: which hosts a job may use, and where each rank runs.

    hosts = allocate(options, variables, local_names)       # start a daemon on each of these
    job = place(options, variables, hosts, topologies)      # once every daemon has sent its topology

Mapping gives each process a node and an object in it, ranking numbers the processes, and binding gives each
its CPUs. The two series do all three by different rules, which are in the packages `orte` and `prrte`.
Everything here raises `HelpError` with real mpirun's exit status, or its subclass `NotModelledError`.
"""

from collections.abc import Mapping, Sequence

from mpibed_runtime.launch.options import Options
from mpibed_runtime.launch.rmaps import orte, prrte
from mpibed_runtime.launch.rmaps.allocation import Host, gather_hosts
from mpibed_runtime.launch.rmaps.layout import Layout
from mpibed_runtime.launch.rmaps.result import JobMap, Placement
from mpibed_runtime.launch.rmaps.rules import Rules
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.series.placement import Launcher
from mpibed_runtime.topology import Topology

__all__ = ["Host", "JobMap", "Placement", "allocate", "launches", "place"]

_RULES = {Launcher.ORTE: orte.RULES, Launcher.PRRTE: prrte.RULES}


def allocate(options: Options, variables: Variables, local_names: Sequence[str]) -> list[Host]:
    """Return the job's hosts. `local_names` are mpirun's own host name, then its addresses."""
    policy = _rules(variables).read_policy(options, variables)
    for topic, text in policy.notices:
        variables.console.show_help(topic, text)
    return gather_hosts(options.programs, policy, variables.series.placement, local_names)


def launches(options: Options, variables: Variables) -> bool:
    """If not, start no daemon: give `place` mpirun's own topology for every host, and only display."""
    return _rules(variables).read_policy(options, variables).launch


def place(
    options: Options, variables: Variables, hosts: Sequence[Host], topologies: Mapping[str, Topology]
) -> JobMap:
    """Map, rank and bind. `topologies` has one for each host's name."""
    rules = _rules(variables)
    policy, status = rules.read_policy(options, variables), variables.series.placement.bad_hostfile_status
    layout = Layout(options.programs, policy, hosts, topologies, status)
    rules.arrange(layout)
    placements = [
        Placement(process.rank, node.name, process.program, process.local_rank, process.cpus)
        for node in layout.used
        for process in node.processes
    ]
    return JobMap(
        placements=sorted(placements),
        slots=layout.slots,
        oversubscribed=frozenset(node.name for node in layout.nodes if node.free_slots < 0),
        display=rules.display(layout),
        binding_reports=rules.report_bindings(layout) if "bind" in layout.policy.displays else [],
        reason=layout.policy.describe(),
    )


def _rules(variables: Variables) -> Rules:
    return _RULES[variables.series.placement.launcher]
