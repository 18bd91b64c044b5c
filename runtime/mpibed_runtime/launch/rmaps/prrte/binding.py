"""PRRTE's binding (rmaps_base_binding.c, rmaps_base_support_fns.c).

PRRTE keeps a set of unused CPUs for each node. A bound process takes one CPU out of it, or as many as PE
says, even if it is bound to a whole package. A mapper puts a process only on an object with unused CPUs.
"""

from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.errors import OUT_OF_RESOURCE, REFUSED
from mpibed_runtime.launch.rmaps.placement import JobNode, Placement
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper
from mpibed_runtime.launch.rmaps.rankfile import listed_cpus
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import Cpus, Level, Object, parse_cpu_list


class Binder:
    """Keeps the unused CPUs of every node, and adds bound processes to a placement."""

    def __init__(self, placement: Placement) -> None:
        self.placement = placement
        self.policy = placement.policy
        self.width = max(1, self.policy.cpus_per_rank)  # the CPUs that one process uses up
        self.unused = {node: self._left_by_others(node) for node in placement.nodes}
        self.at_start = dict(self.unused)  # as it was before the current program
        self.level = self.policy.binding or NOT_BOUND
        # The ppr mapper exits with a status of its own when a binding fails.
        self.status = OUT_OF_RESOURCE if self.policy.mapper is Mapper.PPR else REFUSED

    def start_program(self) -> None:
        self.at_start = dict(self.unused)

    def offer(self, node: JobNode, locale: Object) -> Cpus:
        """Return the unused CPUs of an object that the job may take."""
        cpus = self.unused[node] & locale.cpus
        if self.policy.cpu_list:
            cpus &= listed_cpus(self.policy.cpu_list, node, self.policy.hwthreads)
        return cpus

    def count(self, node: JobNode, locale: Object) -> int:
        """Count the cores, or hardware threads, that `offer` gives."""
        return len(node.units_inside(self.offer(node, locale), self.policy.hwthreads))

    def admits(self, node: JobNode, locale: Object, wanted: int, level: Level) -> int:
        """Return how many of the wanted processes have slots and, if bound, CPUs."""
        policy = self.policy
        if (node.free_slots <= 0 and not policy.oversubscribe) or node.at_max_slots:
            return 0
        if node.host.max_slots:
            wanted = min(wanted, node.host.max_slots - len(node.others) - len(node.processes))
        if level is NOT_BOUND:
            return wanted
        fit = self.count(node, locale) // self.width
        if policy.mapper is Mapper.PPR:  # an object takes its whole count, or nothing
            return wanted if wanted <= fit else 0
        return wanted if policy.overload else min(wanted, fit)

    def level_for(self, node: JobNode, cpus: int, ranks: int, slots: int) -> Level:
        """Return the level to bind to on a node, where `ranks` processes need `cpus` and have `slots`.

        If the slots suffice and the CPUs do not, a default binding is dropped so that the job can still run.
        """
        if self.policy.binding_given or ranks > slots or cpus <= self.count(node, node.machine):
            return self.level
        self.policy.binding, self.policy.if_supported = NOT_BOUND, False
        return NOT_BOUND

    def fill(self, node: JobNode, program: int, locale: Object, wanted: int, level: Level, goal: int) -> int:
        """Add up to `wanted` processes, until the job has `goal`. Return how many were added."""
        offered, before = self.offer(node, locale), self.placement.size
        admitted = min(self.admits(node, locale, wanted, level), goal - before)
        # A default binding is skipped on a node whose topology has no cores.
        binds = level is not NOT_BOUND and (self.policy.binding_given or bool(node.topology.cores))
        first = len(node.processes) if self.policy.ordered and not self.policy.overload else 0
        for position in range(first, first + admitted):
            if self.policy.cpu_list:
                cpus = self._take_listed(node, position)
            elif not binds:
                cpus = None
            elif self.width > 1:
                cpus = self._take_several(node, locale, offered)
            else:
                cpus = self._take_object(node, offered, level)
            process = self.placement.add(node, program, locale)
            process.cpus = cpus
            if node.free_slots == 0 and not self.policy.oversubscribe:
                break
        return self.placement.size - before

    def _left_by_others(self, node: JobNode) -> Cpus:
        """Return a node's CPUs, less one for each bound rank of an earlier job."""
        unused = node.topology.cpus
        for cpus in filter(None, node.others):
            if units := node.units_inside(unused & cpus, self.policy.hwthreads):
                unused -= units[0].cpus
        return unused

    def _take_object(self, node: JobNode, offered: Cpus, level: Level) -> Cpus | None:
        """Bind to the first object with an unused CPU, and use that one CPU up."""
        objects = node.topology.objects(level)
        if not objects and self.policy.binding_given:
            raise errors.no_objects(level, node.name, self.status)
        left = self.unused[node] & offered
        for each in objects:
            if units := node.units_inside(left & each.cpus, self.policy.hwthreads):
                self.unused[node] -= units[0].cpus
                if self.policy.overload and not self.unused[node]:
                    self.unused[node] = self.at_start[node]  # go round the same CPUs again
                return each.cpus
        if objects and not self.policy.if_supported:
            raise errors.no_cpus(node.name, self.status)
        return None

    def _take_several(self, node: JobNode, locale: Object, offered: Cpus) -> Cpus:
        """Bind to the next PE unused CPUs, and use them up."""
        left = self.unused[node] & offered
        if locale is node.machine:  # take them from the first package that has enough
            packages = node.topology.packages or [node.machine]
            choices = (node.units_inside(left & each.cpus, self.policy.hwthreads) for each in packages)
            units = next((each for each in choices if len(each) >= self.width), [])
        else:
            units = node.units_inside(left, self.policy.hwthreads)
        if not units:
            text = (
                f"No package of {node.name} has {self.width} CPUs left for the next rank,\n"
                "and a rank may not span packages. Lower PE or the number of ranks."
            )
            raise HelpError("span-packages-multiple", text, self.status)
        cpus = frozenset(cpu for unit in units[: self.width] for cpu in unit.cpus)
        self.unused[node] -= cpus
        return cpus

    def _take_listed(self, node: JobNode, position: int) -> Cpus:
        """Use up one CPU of the list. Bind to that with ORDERED, and otherwise to the whole list."""
        listed, units = self.policy.cpu_list or "", node.units(self.policy.hwthreads)
        # The items of the list are used in the order written, so `4,0-1` gives 4, 0, 1.
        order = [index for item in listed.split(",") for index in sorted(parse_cpu_list(item))]
        if position >= len(order) or (self.policy.ordered and order[position] >= len(units)):
            raise errors.no_cpus(node.name, self.status)
        used = listed_cpus(str(order[position]), node, self.policy.hwthreads)
        cpus = used if self.policy.ordered else listed_cpus(listed, node, self.policy.hwthreads)
        if len(node.topology.touching(Level.PACKAGE, cpus)) > 1:
            text = f"The CPU list {listed} spans the packages of {node.name}. List CPUs of one package."
            raise HelpError("span-packages-cpuset", text, self.status)
        self.unused[node] -= used
        return cpus
