"""What 4.1 prints for --display-allocation, --display-map and --report-bindings."""

from mpibed_runtime.launch.rmaps.layout import Layout, Node, Process
from mpibed_runtime.launch.rmaps.policy import Policy
from mpibed_runtime.launch.rmaps.rankfile import slot_list_cpus
from mpibed_runtime.topology import Cpus, format_cpu_list

_JOB = "[1,1]"


def display(layout: Layout) -> str:
    lines = _allocation(layout) if "allocation" in layout.policy.displays else []
    if "map" in layout.policy.displays or not layout.policy.launch:
        lines += _map(layout)
    return "".join(f"{line}\n" for line in lines)


def _allocation(layout: Layout) -> list[str]:
    hosts = [
        f"\t{node.name}: flags={0x11 if node.host.is_local else 0x13:#04x} slots={node.slots} "
        f"max_slots={node.host.max_slots} slots_inuse=0 state=UP"
        for node in layout.nodes
    ]
    return ["", f"{'=' * 22}   ALLOCATED NODES   {'=' * 22}", *hosts, "=" * 65]


def _map(layout: Layout) -> list[str]:
    lines = [f" Data for JOB {_JOB} offset 0 Total slots allocated {layout.slots}", ""]
    lines += [f" {'=' * 24}   JOB MAP   {'=' * 24}", ""]
    for node in layout.used:
        lines.append(f" {node.summary()}")
        for process in node.processes:
            bound = (
                "N/A" if process.cpus is None else _describe(node, process, layout.policy, ":") or "UNBOUND"
            )
            lines.append(
                f" \tProcess OMPI jobid: {_JOB} App: {process.program} "
                f"Process rank: {process.rank} Bound: {bound}"
            )
        lines.append("")
    return [*lines, f" {'=' * 61}"]


def report_bindings(layout: Layout) -> list[tuple[str, str]]:
    reports = []
    for node in layout.used if layout.policy.launch else ():
        for process in node.processes:
            if process.cpus is not None:
                where = _describe(node, process, layout.policy, ": ")
                text = f"bound to {where}" if where else "is not bound (or bound to all available processors)"
                reports.append((node.name, f"MCW rank {process.rank} {text}"))
    return reports


def _describe(node: Node, process: Process, policy: Policy, separator: str) -> str | None:
    """Name the cores of a binding, then draw it. None if it has every CPU that the job may use."""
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


def _marks(node: Node, core: Cpus, binding: Cpus) -> str:
    return "".join("B" if pu.cpus <= binding else "." for pu in node.units_inside(core, hwthreads=True))
