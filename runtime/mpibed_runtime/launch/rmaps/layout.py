"""The nodes of a job and the processes on them, while placement works them out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.options.words import completed, whole_number
from mpibed_runtime.launch.rmaps.allocation import Host, program_hosts
from mpibed_runtime.launch.rmaps.policy import Policy
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import Cpus, Level, Object, Topology

MAX_RANKS = 65536

_SLOT_LEVELS = {"cores": Level.CORE, "sockets": Level.PACKAGE, "numas": Level.NUMA, "hwthreads": Level.PU}


class Process:
    """`locale` is the object that it is mapped to, and `cpus` its binding."""

    def __init__(self, program: int, locale: Object) -> None:
        self.program = program
        self.locale = locale
        self.rank = -1
        self.local_rank = -1
        self.cpus: Cpus | None = None


class Node:
    def __init__(self, host: Host, topology: Topology, default_slots: str) -> None:
        self.host = host
        self.name = host.name
        self.topology = topology
        self.slots = _count_slots(topology, default_slots) if host.slots is None else host.slots
        self.machine = topology.objects(Level.MACHINE)[0]
        self.processes: list[Process] = []

    @property
    def free_slots(self) -> int:
        return self.slots - len(self.processes)

    @property
    def at_max_slots(self) -> bool:
        return 0 < self.host.max_slots <= len(self.processes)

    def summary(self) -> str:
        """Give the line that both launchers put above a node's processes in the map."""
        slots = f"Num slots: {self.slots}\tMax slots: {self.host.max_slots}"
        return f"Data for node: {self.name}\t{slots}\tNum procs: {len(self.processes)}"

    def units(self, hwthreads: bool) -> tuple[Object, ...]:
        """Return what counts as a CPU: the hardware threads or the cores."""
        return self.topology.pus if hwthreads else self.topology.cores or self.topology.pus

    def units_inside(self, cpus: Cpus | set[int], hwthreads: bool) -> list[Object]:
        unit_of = self._units_by_cpu[hwthreads]
        return sorted({unit_of[cpu] for cpu in cpus if cpu in unit_of and unit_of[cpu].cpus <= cpus})

    @cached_property
    def _units_by_cpu(self) -> list[dict[int, Object]]:
        return [
            {cpu: unit for unit in self.units(hwthreads) for cpu in unit.cpus} for hwthreads in (False, True)
        ]


class Layout:
    """`nodes` is the whole allocation. `used` are those with a process, in the order of first use."""

    def __init__(
        self,
        programs: Sequence[Program],
        policy: Policy,
        hosts: Sequence[Host],
        topologies: Mapping[str, Topology],
        bad_host_status: int,
    ) -> None:
        self.programs = programs
        self.policy = policy
        self.nodes = [Node(host, topologies[host.name], policy.default_slots) for host in hosts]
        self.slots = sum(node.slots for node in self.nodes)
        self.used: list[Node] = []
        self.size = 0
        self._bad_host_status = bad_host_status
        self._by_name = {name: node for node in self.nodes for name in node.host.names}
        _check_size(sum(program.ranks or 0 for program in programs))

    def find(self, name: str) -> Node | None:
        return self._by_name.get(name)

    def nodes_for(self, program: Program, no_local: bool = False) -> dict[Node, int | None]:
        """Return a program's nodes in the order named, with any slots that --host gave it."""
        named: dict[Node, int | None] = {}
        for name, slots in program_hosts(program, [node.name for node in self.nodes], self._bad_host_status):
            if node := self.find(name):
                named[node] = None if slots is None else (named.get(node) or 0) + slots
        if not (program.hosts or program.hostfile):
            named = dict.fromkeys(self.nodes)
        return {node: slots for node, slots in named.items() if not (no_local and node.host.is_local)}

    def pattern_size(self, nodes: Iterable[Node]) -> int:
        """Count the processes that the ppr pattern puts on these nodes."""
        return self.policy.per_object * sum(len(node.topology.objects(self.policy.level)) for node in nodes)

    def add(self, node: Node, program: int, locale: Object | None = None) -> Process:
        self.size += 1
        _check_size(self.size)
        if not node.processes:
            self.used.append(node)
        node.processes.append(Process(program, locale or node.machine))
        return node.processes[-1]


def _check_size(ranks: int) -> None:
    if ranks > MAX_RANKS:
        raise HelpError("too-many-ranks", f"The job has more ranks than the runtime's limit of {MAX_RANKS}.")


def _count_slots(topology: Topology, setting: str) -> int:
    if unit := completed(setting, _SLOT_LEVELS):
        return len(topology.objects(_SLOT_LEVELS[unit]) or topology.pus)
    return whole_number(setting) or 1
