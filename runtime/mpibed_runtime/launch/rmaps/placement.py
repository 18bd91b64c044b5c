"""The data that placement works on, and its result.

A `Placement` holds the job's nodes and the processes on them, while one launcher's `Rules` map, rank and bind
them. The `JobMap` is what remains for the launch.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from mpibed_runtime.launch.options import Options, Program
from mpibed_runtime.launch.options.values import completed, whole_number
from mpibed_runtime.launch.rmaps.allocation import Host, program_hosts
from mpibed_runtime.launch.rmaps.policy import Policy
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.topology import Cpus, Level, Object, Topology

MAX_RANKS = 65536

_SLOT_LEVELS = {"cores": Level.CORE, "sockets": Level.PACKAGE, "numas": Level.NUMA, "hwthreads": Level.PU}


class MappedProcess:
    """A process that has been mapped to the object `locale`.

    `program` is an index into the job's programs. Ranking sets the ranks later, and binding sets `cpus`.
    """

    def __init__(self, program: int, locale: Object) -> None:
        self.program = program
        self.locale = locale
        self.rank = -1
        self.local_rank = -1
        self.cpus: Cpus | None = None


class Occupancy(NamedTuple):
    """What a spawned job finds on the nodes."""

    running: Mapping[str, Sequence[Cpus | None]]  # host -> the binding of each rank that still runs there
    may_oversubscribe: bool  # the first job's leave, which holds unless the new job says otherwise


class JobNode:
    """A host of the job, with its topology and the processes mapped to it so far.

    `others` has the binding of each rank of an earlier job that takes up a slot here.
    """

    def __init__(
        self, host: Host, topology: Topology, default_slots: str, others: Sequence[Cpus | None] = ()
    ) -> None:
        self.others = others
        self.host = host
        self.name = host.name
        self.topology = topology
        self.slots = _count_slots(topology, default_slots) if host.slots is None else host.slots
        self.machine = topology.objects(Level.MACHINE)[0]
        self.processes: list[MappedProcess] = []

    @property
    def free_slots(self) -> int:
        """The slots that are left. This is negative on an oversubscribed node."""
        return self.slots - len(self.others) - len(self.processes)

    @property
    def at_max_slots(self) -> bool:
        return 0 < self.host.max_slots <= len(self.others) + len(self.processes)

    def summary(self) -> str:
        """Give the line that both launchers put above a node's processes in the map."""
        slots = f"Num slots: {self.slots}\tMax slots: {self.host.max_slots}"
        return f"Data for node: {self.name}\t{slots}\tNum procs: {len(self.processes)}"

    def units(self, hwthreads: bool) -> tuple[Object, ...]:
        """Return what counts as a CPU: the hardware threads or the cores."""
        if hwthreads or not self.topology.cores:
            return self.topology.pus
        return self.topology.cores

    def units_inside(self, cpus: Cpus | set[int], hwthreads: bool) -> list[Object]:
        """Return the units that lie wholly within some CPUs, in logical order."""
        unit_of = self._hwthread_of if hwthreads else self._core_of
        touched = {unit_of[cpu] for cpu in cpus if cpu in unit_of}
        return sorted(unit for unit in touched if unit.cpus <= cpus)

    @cached_property
    def _core_of(self) -> dict[int, Object]:
        return {cpu: core for core in self.units(hwthreads=False) for cpu in core.cpus}

    @cached_property
    def _hwthread_of(self) -> dict[int, Object]:
        return {cpu: pu for pu in self.units(hwthreads=True) for cpu in pu.cpus}


class Placement:
    """A job while it is being placed.

    `nodes` is the whole allocation, and `used` are those with a process, in the order of first use. `size`
    counts the processes mapped so far.
    """

    def __init__(
        self,
        programs: Sequence[Program],
        policy: Policy,
        hosts: Sequence[Host],
        topologies: Mapping[str, Topology],
        bad_host_status: int,
        running: Mapping[str, Sequence[Cpus | None]],
    ) -> None:
        self.programs = programs
        self.policy = policy
        self.nodes = [
            JobNode(host, topologies[host.name], policy.default_slots, running.get(host.name, ()))
            for host in hosts
        ]
        self.slots = sum(node.slots for node in self.nodes)
        self.used: list[JobNode] = []
        self.size = 0
        self._bad_host_status = bad_host_status
        self._by_name = {name: node for node in self.nodes for name in node.host.names}
        _check_size(sum(program.ranks or 0 for program in programs))

    def find(self, name: str) -> JobNode | None:
        return self._by_name.get(name)

    def nodes_for(self, program: Program, no_local: bool = False) -> dict[JobNode, int | None]:
        """Return a program's nodes in the order named, with any slots that --host gave it."""
        named: dict[JobNode, int | None] = {}
        allocated = [node.name for node in self.nodes]
        for name, slots in program_hosts(program, allocated, self._bad_host_status):
            if node := self.find(name):
                named[node] = None if slots is None else (named.get(node) or 0) + slots
        if not (program.hosts or program.hostfile):
            named = dict.fromkeys(self.nodes)
        return {node: slots for node, slots in named.items() if not (no_local and node.host.is_local)}

    def pattern_size(self, nodes: Iterable[JobNode]) -> int:
        """Count the processes that the ppr pattern puts on these nodes."""
        return self.policy.per_object * sum(len(node.topology.objects(self.policy.level)) for node in nodes)

    def add(self, node: JobNode, program: int, locale: Object | None = None) -> MappedProcess:
        """Map one more process to an object of a node, or to the node as a whole."""
        self.size += 1
        _check_size(self.size)
        if not node.processes:
            self.used.append(node)
        node.processes.append(MappedProcess(program, locale or node.machine))
        return node.processes[-1]


def _check_size(ranks: int) -> None:
    if ranks > MAX_RANKS:
        raise HelpError("too-many-ranks", f"The job has more ranks than the runtime's limit of {MAX_RANKS}.")


def _count_slots(topology: Topology, setting: str) -> int:
    """Count the slots of a host that gives none. `setting` is a word such as "cores", or a number."""
    if unit := completed(setting, _SLOT_LEVELS):
        return len(topology.objects(_SLOT_LEVELS[unit]) or topology.pus)
    return whole_number(setting) or 1


class RankPlacement(NamedTuple):
    rank: int
    host: str
    program: int  # an index into `Options.programs`
    local_rank: int  # as the launcher counts it, which in 5.0 is not always in order of rank
    cpus: Cpus | None  # None: not bound


class JobMap(NamedTuple):
    """The finished placement, as the launcher gets it."""

    placements: list[RankPlacement]  # in order of rank
    slots: int  # of all hosts together: the universe size
    may_oversubscribe: bool
    oversubscribed: frozenset[str]  # the hosts that have more ranks than slots
    display: str  # for standard output before the launch: what --display asked for, or ""
    binding_reports: list[tuple[str, str]]  # (host, line) for standard error, if --report-bindings asked
    reason: str  # the policies in force and where each came from, for the trace


class Rules(NamedTuple):
    """How one launcher, ORTE or PRRTE, places a job and shows the result."""

    read_policy: Callable[[Options, Variables], Policy]
    arrange: Callable[[Placement], None]  # fills in the policy's defaults, then maps, ranks and binds
    display: Callable[[Placement], str]
    report_bindings: Callable[[Placement], list[tuple[str, str]]]  # gives (host, line) pairs
