"""What 5.0 prints for --display allocation, map and bind."""

from mpibed_runtime.launch.rmaps.placement import JobNode, Placement
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy
from mpibed_runtime.topology import Cpus, Level, format_cpu_list

_JOB = "prterun@1"
_MAPPING_NAMES = {Mapper.CPU_LIST: "PE-LIST", Mapper.SEQUENTIAL: "SEQUENTIAL", Mapper.RANKFILE: "BYUSER"}


def display(placement: Placement) -> str:
    displays = placement.policy.displays
    lines = _allocation(placement) if "allocation" in displays else []
    if "map" in displays:
        lines += _map(placement)
    elif "bind" in displays and not placement.policy.launch:
        lines += _planned_bindings(placement)
    return "".join(f"{line}\n" for line in lines)


def _allocation(placement: Placement) -> list[str]:
    lines = ["", f"{'=' * 22}   ALLOCATED NODES FOR JOB {_JOB}  {'=' * 22}"]
    for node in placement.nodes:
        lines += [
            f"    {node.name}: slots={node.slots} max_slots={node.host.max_slots} slots_inuse=0 state=UP",
            "\tFlags: DAEMON_LAUNCHED:LOCATION_VERIFIED:SLOTS_GIVEN",
            f"\taliases: {','.join(sorted(node.host.names - {node.name})) or 'NONE'}",
        ]
    return [*lines, "=" * 65]


def _map(placement: Placement) -> list[str]:
    lines = ["", f"{'=' * 24}   JOB MAP   {'=' * 24}"]
    lines += [f"Data for JOB {_JOB} offset 0 Total slots allocated {placement.slots}"]
    lines += [*_policies(placement.policy), "", ""]
    for node in placement.used:
        lines.append(node.summary())
        for process in sorted(node.processes, key=lambda each: each.rank):
            bound = _describe(node, process.cpus, placement.policy) if process.cpus else "N/A"
            lines.append(
                f"        Process jobid: {_JOB} App: {process.program} "
                f"Process rank: {process.rank} Bound: {bound}"
            )
        lines.append("")
    if not placement.policy.launch:
        lines += [
            "Warning: nothing was launched (DONOTLAUNCH), so every node is taken to be like this one.",
            "",
        ]
    return [*lines, "=" * 61]


def _policies(policy: Policy) -> list[str]:
    level = "node" if policy.level is Level.MACHINE else policy.level
    mapper = policy.mapper or Mapper.SLOT
    if mapper in (Mapper.OBJECT, Mapper.PPR):
        mapping = [f"by{level}"]
    else:
        mapping = [_MAPPING_NAMES.get(mapper, f"by{mapper}")]
    if policy.no_local:
        mapping.append("no_use_local")
    mapping.append("oversubscribe" if policy.oversubscribe else "nooversubscribe")
    if policy.span:
        mapping.append("span")
    if policy.ordered:
        mapping.append("ordered")
    binding = ["none" if policy.binding is NOT_BOUND else str(policy.binding)]
    if policy.if_supported:
        binding.append("if-supported")
    if policy.overload:
        binding.append("overload-allowed")
    pattern = f"{policy.per_object}:{level}" if policy.mapper is Mapper.PPR else "N/A"
    return [
        f"    Mapping policy: {':'.join(mapping).upper()}  "
        f"Ranking policy: {(policy.ranking or 'byuser').upper()} "
        f"Binding policy: {':'.join(binding).upper()}",
        f"    Cpu set: {policy.cpu_list or 'N/A'}  PPR: {pattern}  "
        f"Cpus-per-rank: {policy.cpus_per_rank or 'N/A'}  "
        f"Cpu Type: {'HWT' if policy.hwthreads else 'CORE'}",
    ]


def _planned_bindings(placement: Placement) -> list[str]:
    lines = {}
    for node in placement.used:
        for process in node.processes:
            text = "is UNBOUND"
            if process.cpus:
                text = f"bound to {_describe(node, process.cpus, placement.policy)}"
            lines[process.rank] = f"Proc [{_JOB},{process.rank}] Node {node.name} {text}"
    return [lines[rank] for rank in sorted(lines)]


def report_bindings(placement: Placement) -> list[tuple[str, str]]:
    if not placement.policy.launch:  # the daemons print these, as they start the ranks
        return []
    reports = []
    for node in placement.used:
        for process in node.processes:
            text = "is not bound (or bound to all available processors)"
            if process.cpus:
                text = f"bound to {_describe(node, process.cpus, placement.policy)}"
            reports.append((node.name, f"Rank {process.rank} {text}"))
    return reports


def _describe(node: JobNode, cpus: Cpus, policy: Policy) -> str:
    """Write a binding as `package[0][core:L0-3]`."""
    topology, parts = node.topology, []
    for package in topology.touching(Level.PACKAGE, cpus) or [node.machine]:
        indexes = inside = cpus & package.cpus
        # Unless cores have several threads, PRRTE prints OS indexes, although it marks them as logical.
        if not policy.hwthreads and len(topology.cores) != len(topology.pus):
            indexes = frozenset(core.logical for core in topology.touching(Level.CORE, inside))
        unit = "hwt" if policy.hwthreads else "core"
        parts.append(f"package[{package.logical}][{unit}:L{format_cpu_list(indexes)}]")
    return " ".join(parts)
