"""What 4.1 prints for --display-allocation, --display-map and --report-bindings."""

from mpibed_runtime.launch.rmaps.placement import JobNode, MappedProcess, Placement
from mpibed_runtime.launch.rmaps.policy import Policy
from mpibed_runtime.launch.rmaps.rankfile import slot_list_cpus
from mpibed_runtime.topology import Cpus, format_cpu_list

_JOB = "[1,1]"


def display(placement: Placement) -> str:
    lines = _allocation(placement) if "allocation" in placement.policy.displays else []
    if "map" in placement.policy.displays or not placement.policy.launch:
        lines += _map(placement)
    return "".join(f"{line}\n" for line in lines)


def _allocation(placement: Placement) -> list[str]:
    hosts = []
    for node in placement.nodes:
        # ORTE's flags: daemon launched (0x01), location verified (0x02), slots given (0x10).
        flags = "0x11" if node.host.is_local else "0x13"
        hosts.append(
            f"\t{node.name}: flags={flags} slots={node.slots} "
            f"max_slots={node.host.max_slots} slots_inuse=0 state=UP"
        )
    return ["", f"{'=' * 22}   ALLOCATED NODES   {'=' * 22}", *hosts, "=" * 65]


def _map(placement: Placement) -> list[str]:
    lines = [f" Data for JOB {_JOB} offset 0 Total slots allocated {placement.slots}", ""]
    lines += [f" {'=' * 24}   JOB MAP   {'=' * 24}", ""]
    for node in placement.used:
        lines.append(f" {node.summary()}")
        for process in node.processes:
            bound = "N/A"
            if process.cpus is not None:
                bound = _describe(node, process, placement.policy, ":") or "UNBOUND"
            lines.append(
                f" \tProcess OMPI jobid: {_JOB} App: {process.program} "
                f"Process rank: {process.rank} Bound: {bound}"
            )
        lines.append("")
    return [*lines, f" {'=' * 61}"]


def report_bindings(placement: Placement) -> list[tuple[str, str]]:
    if not placement.policy.launch:  # the daemons print these, as they start the ranks
        return []
    reports = []
    for node in placement.used:
        for process in node.processes:
            if process.cpus is not None:
                where = _describe(node, process, placement.policy, ": ")
                text = f"bound to {where}" if where else "is not bound (or bound to all available processors)"
                reports.append((node.name, f"MCW rank {process.rank} {text}"))
    return reports


def _describe(node: JobNode, process: MappedProcess, policy: Policy, separator: str) -> str | None:
    """Name the cores of a binding, then draw it: `socket 0[core 1[hwt 0]]:[./B][./.]`.

    Return None if the binding has every CPU that the job may use.
    """
    cpus = process.cpus or frozenset()
    if cpus >= slot_list_cpus(policy.cpu_list or "*", node, policy.hwthreads):
        return None
    names, picture = [], ""
    for package in node.topology.packages or [node.machine]:
        cores = node.units_inside(package.cpus, hwthreads=False)
        marks = [_marks(node, core.cpus, cpus) for core in cores]
        picture += f"[{'/'.join(marks)}]"
        for core, mark in zip(cores, marks, strict=True):
            if threads := [at for at, letter in enumerate(mark) if letter == "B"]:
                names.append(f"socket {package.logical}[core {core.logical}[hwt {format_cpu_list(threads)}]]")
    return ", ".join(names) + separator + picture


def _marks(node: JobNode, core: Cpus, binding: Cpus) -> str:
    """Draw a core, with a B for each hardware thread in the binding and a dot for each other one."""
    return "".join("B" if pu.cpus <= binding else "." for pu in node.units_inside(core, hwthreads=True))
