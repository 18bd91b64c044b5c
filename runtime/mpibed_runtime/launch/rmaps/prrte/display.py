"""What 5.0 prints for --display allocation, map and bind."""

from mpibed_runtime.launch.rmaps.layout import Layout, Node
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy
from mpibed_runtime.topology import Cpus, Level, format_cpu_list

_JOB = "prterun@1"
_MAPPING_NAMES = {Mapper.CPU_LIST: "PE-LIST", Mapper.SEQUENTIAL: "SEQUENTIAL", Mapper.RANKFILE: "BYUSER"}


def display(layout: Layout) -> str:
    displays = layout.policy.displays
    lines = _allocation(layout) if "allocation" in displays else []
    if "map" in displays:
        lines += _map(layout)
    elif "bind" in displays and not layout.policy.launch:
        lines += _planned_bindings(layout)
    return "".join(f"{line}\n" for line in lines)


def _allocation(layout: Layout) -> list[str]:
    lines = ["", f"{'=' * 22}   ALLOCATED NODES FOR JOB {_JOB}  {'=' * 22}"]
    for node in layout.nodes:
        lines += [
            f"    {node.name}: slots={node.slots} max_slots={node.host.max_slots} slots_inuse=0 state=UP",
            "\tFlags: DAEMON_LAUNCHED:LOCATION_VERIFIED:SLOTS_GIVEN",
            f"\taliases: {','.join(sorted(node.host.names - {node.name})) or 'NONE'}",
        ]
    return [*lines, "=" * 65]


def _map(layout: Layout) -> list[str]:
    lines = ["", f"{'=' * 24}   JOB MAP   {'=' * 24}"]
    lines += [f"Data for JOB {_JOB} offset 0 Total slots allocated {layout.slots}"]
    lines += [*_policies(layout.policy), "", ""]
    for node in layout.used:
        lines.append(node.summary())
        for process in sorted(node.processes, key=lambda each: each.rank):
            bound = _describe(node, process.cpus, layout.policy) if process.cpus else "N/A"
            lines.append(
                f"        Process jobid: {_JOB} App: {process.program} "
                f"Process rank: {process.rank} Bound: {bound}"
            )
        lines.append("")
    if not layout.policy.launch:
        lines += [
            "Warning: nothing was launched (DONOTLAUNCH), so every node is taken to be like this one.",
            "",
        ]
    return [*lines, "=" * 61]


def _policies(policy: Policy) -> list[str]:
    level = "node" if policy.level is Level.MACHINE else policy.level
    by = level if policy.mapper in (Mapper.OBJECT, Mapper.PPR) else policy.mapper
    mapping = [_MAPPING_NAMES.get(policy.mapper or Mapper.SLOT, f"by{by}")]
    mapping += ["no_use_local"] * policy.no_local
    mapping += ["oversubscribe" if policy.oversubscribe else "nooversubscribe"]
    mapping += ["span"] * policy.span + ["ordered"] * policy.ordered
    binding = ["none" if policy.binding is NOT_BOUND else str(policy.binding)]
    binding += ["if-supported"] * policy.if_supported + ["overload-allowed"] * policy.overload
    pattern = f"{policy.per_object}:{level}" if policy.mapper is Mapper.PPR else "N/A"
    return [
        f"    Mapping policy: {':'.join(mapping).upper()}  "
        f"Ranking policy: {(policy.ranking or 'byuser').upper()} "
        f"Binding policy: {':'.join(binding).upper()}",
        f"    Cpu set: {policy.cpu_list or 'N/A'}  PPR: {pattern}  "
        f"Cpus-per-rank: {policy.cpus_per_rank or 'N/A'}  "
        f"Cpu Type: {'HWT' if policy.hwthreads else 'CORE'}",
    ]


def _planned_bindings(layout: Layout) -> list[str]:
    lines = {
        process.rank: f"Proc [{_JOB},{process.rank}] Node {node.name} "
        + (f"bound to {_describe(node, process.cpus, layout.policy)}" if process.cpus else "is UNBOUND")
        for node in layout.used
        for process in node.processes
    }
    return [lines[rank] for rank in sorted(lines)]


def report_bindings(layout: Layout) -> list[tuple[str, str]]:
    reports = []
    for node in layout.used if layout.policy.launch else ():
        for process in node.processes:
            text = "is not bound (or bound to all available processors)"
            if process.cpus:
                text = f"bound to {_describe(node, process.cpus, layout.policy)}"
            reports.append((node.name, f"Rank {process.rank} {text}"))
    return reports


def _describe(node: Node, cpus: Cpus, policy: Policy) -> str:
    topology, parts = node.topology, []
    for package in topology.touching(Level.PACKAGE, cpus) or [node.machine]:
        indexes = inside = cpus & package.cpus
        # Unless cores have several threads, PRRTE prints OS indexes, although it marks them as logical.
        if not policy.hwthreads and len(topology.cores) != len(topology.pus):
            indexes = frozenset(core.logical for core in topology.touching(Level.CORE, inside))
        unit = "hwt" if policy.hwthreads else "core"
        parts.append(f"package[{package.logical}][{unit}:L{format_cpu_list(indexes)}]")
    return " ".join(parts)
