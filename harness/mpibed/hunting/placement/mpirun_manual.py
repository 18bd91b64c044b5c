"""What Open MPI promises of a request, by mpirun(1) and, from 5.0 on, `mpirun --help map-by`.

Nothing here maps a job. Where the pages are silent or disagree, there is no promise.
"""

from collections import Counter
from collections.abc import Iterator
from math import ceil

from mpibed.hunting.placement import promises
from mpibed.hunting.placement.launcher import dealt
from mpibed.hunting.placement.promises import Promise
from mpibed.hunting.placement.request import LEVELS, Request
from mpibed_runtime.topology import Cpus, Level


class Reading:
    """The manual, applied to one request. `prrte` is true from 5.0 on."""

    def __init__(self, request: Request, *, prrte: bool) -> None:
        self.request = request
        self.prrte = prrte
        self.cpu = Level.PU if request.hwthreads else Level.CORE
        self.shapes = {host.node: request.shapes[host.node] for host in request.usable_hosts}
        self.slots = {
            host.node: self.shapes[host.node].count(Level.CORE) if host.slots is None else host.slots
            for host in request.usable_hosts
        }
        # Some options make threads count as CPUs, or take CPUs away, and so may change the default.
        uses_threads = request.hwthreads or Level.PU in (request.level, request.bind_to)
        changes_cpus = uses_threads or request.pe > 1 or request.cpu_list
        self.knows_slots = not changes_cpus or all(host.slots is not None for host in request.hosts)
        self.size = self._size()
        self.loads = self._loads()

    def _size(self) -> int | None:
        request = self.request
        if request.counts or request.lines:
            return sum(request.counts) or len(request.lines)
        if request.mapper == "ppr":
            return sum(self._pattern().values())
        if request.pe > 1 and any(slots > self._room(node) for node, slots in self.slots.items()):
            return None
        return sum(self.slots.values()) if self.knows_slots and not request.cpu_list else None

    def _pattern(self) -> dict[int, int]:
        level = self.request.level or Level.MACHINE
        return {node: self.request.per_object * shape.count(level) for node, shape in self.shapes.items()}

    def _loads(self) -> dict[int, int] | None:
        """Return how many ranks each node gets, where the manual says so."""
        request, size = self.request, self.size
        if request.lines:
            return Counter(line.node for line in request.lines)
        if request.mapper == "ppr":
            return self._pattern() if size == sum(self._pattern().values()) else None
        if not size or size > sum(self.slots.values()) or not self.knows_slots or request.cpu_list:
            return None
        if len(self.slots) == 1:
            return dict.fromkeys(self.slots, size)
        if request.span or len(request.counts) > 1:
            return None
        if request.mapper == "node":
            is_even = size <= len(self.slots) * min(self.slots.values())
            return Counter(dealt(dict.fromkeys(self.slots, 1), size)) if is_even else None
        return Counter(dealt(self.slots, size))

    def _heaviest_loads(self) -> dict[int, int]:
        if not self.knows_slots and not self.loads:
            return dict.fromkeys(self.slots, self.size or 0)
        limits = self._pattern() if self.request.mapper == "ppr" else self.slots
        return self.loads or {node: min(limit, self.size or limit) for node, limit in limits.items()}

    def _room(self, node: int) -> int:
        """Return how many ranks the node can bind, none of them across two of the objects that it maps by."""
        request, shape = self.request, self.shapes[node]
        if request.cpu_list:
            per_package = shape.numa_nodes * shape.cores
            if len({core // per_package for core in request.cpu_list}) > 1:
                return 0  # 5.0 refuses on purpose to bind across packages
            return 1 if request.as_range else len(request.cpu_list)
        level = request.level or Level.NUMA
        cpu = Level.CORE if request.bind_to == Level.CORE or level is Level.CORE else self.cpu
        room = shape.count(level) * (shape.count(cpu) // shape.count(level) // request.pe)
        # A pattern fills its first objects, however few ranks there are.
        overfills = request.mapper == "ppr" and self._pattern()[node] > room
        return 0 if overfills else room

    def has_room(self) -> bool:
        """Say whether every node has a slot and CPUs for each rank that it may get."""
        loads = self._heaviest_loads()
        return (
            self.size is not None
            and 0 < self.size <= sum(loads.values())
            and 0 not in self.slots.values()
            and (self.knows_slots or self.request.mapper != "ppr")
            and all(load <= self.slots[node] for node, load in loads.items())
            and (self._is_unbound() or all(load <= self._room(node) for node, load in loads.items()))
        )

    def _is_unbound(self) -> bool:
        return self.request.bind_to == "none" and self.request.mapper in ("slot", "node", "seq")

    def must_start(self) -> bool:
        request = self.request
        if not self._levels_fit() or (request.mapper == "seq" and len(request.counts) > 1):
            return False
        is_capped = any(host.max_slots for host in request.hosts)
        may_overflow = request.oversubscribe and self._is_unbound() and not is_capped
        return self.has_room() or (may_overflow and 0 not in self.slots.values())

    def _levels_fit(self) -> bool:
        request = self.request
        if request.cpu_list and request.bind_to not in (None, Level.CORE):
            return False
        if not self.prrte:
            return (request.rank_by or "slot").partition(":")[0] in ("slot", "node", request.level)
        binds_above = request.level and request.bound_level and not self._binds_inside(request.level)
        return not binds_above and (request.level is not None or request.rank_by not in ("fill", "span"))

    def _binds_inside(self, level: Level) -> bool:
        bound = self.request.bound_level
        return bound is not None and LEVELS.index(bound) >= LEVELS.index(level)

    def promises(self, started: int) -> Iterator[Promise]:
        yield promises.numbered(self.size or started or 1)
        if len(self.request.counts) > 1:
            yield promises.in_blocks(self.request.counts)
        yield from self._of_hosts()
        yield from self._of_order()
        if self.request.mapper == "rankfile":
            places = [
                (line.node, self._cores(line.node, line.first_core, line.cores))
                for line in self.request.lines
            ]
            yield promises.bound_exactly("each rank is bound as its line says", self.request, places)
        elif self.request.cpu_list:
            yield from self._of_cpu_list()
        elif self.request.bind_to == "none":
            yield promises.bound_to_level(self.request, Level.MACHINE)
        elif not self._may_drop_binding():
            yield from self._of_binding()

    def _may_drop_binding(self) -> bool:
        request = self.request
        is_default = request.bind_to is None or request.spelling in ("variables", "parameter file")
        if request.oversubscribe and is_default and request.pe == 1:
            return True
        return (request.oversubscribe or request.if_supported) and not self.has_room()

    def _of_hosts(self) -> Iterator[Promise]:
        request = self.request
        yield promises.only_on(self.slots)
        if request.lines:
            yield promises.on_nodes(
                "each rank runs where its line says", (line.node for line in request.lines)
            )
        elif request.mapper == "ppr" and self.loads:
            yield promises.shared_out("each host gets the ranks of the pattern", self.loads)
        elif request.mapper == "ppr":
            yield promises.at_most_on("no host gets more ranks than the pattern has", self._pattern())
        elif request.oversubscribe:
            if limits := {host.node: host.max_slots for host in request.hosts if host.max_slots}:
                yield promises.at_most_on("no host gets more ranks than its max_slots", limits)
        elif self.knows_slots:
            yield promises.at_most_on("no host gets more ranks than it has slots", self.slots)
            if self.loads and self._has_room_in_every_slot():
                way = "take ranks in turn" if request.mapper == "node" else "are filled one after the other"
                yield promises.shared_out(f"the hosts {way}", self.loads)

    def _has_room_in_every_slot(self) -> bool:
        return self._is_unbound() or all(slots <= self._room(node) for node, slots in self.slots.items())

    def _of_order(self) -> Iterator[Promise]:
        request, loads = self.request, self.loads
        if not loads or request.lines or len(request.counts) > 1 or request.oversubscribe:
            return
        if request.mapper != "ppr" and not self._has_room_in_every_slot():
            return
        ranking = request.rank_by or request.mapper
        if ranking == "node":
            turns = [node for turn in range(max(loads.values())) for node in loads if turn < loads[node]]
            yield promises.on_nodes("ranks are numbered round the hosts", turns)
        elif ranking in ("slot", "fill"):
            yield promises.on_nodes("ranks are numbered host by host", dealt(loads, sum(loads.values())))

    def _of_cpu_list(self) -> Iterator[Promise]:
        request = self.request
        if request.oversubscribe or request.bind_to == "none" or not self._levels_fit():
            return
        cores = {node: [self._cores(node, core) for core in request.cpu_list] for node in self.shapes}
        allowed = {node: frozenset[int]().union(*sets) for node, sets in cores.items()}
        yield promises.bound_within("ranks stay on the listed cores", request, allowed)
        if request.ordered and not request.as_range and not request.overload:
            yield promises.bound_to_one_of("each rank is bound to one of the listed cores", request, cores)
            yield promises.apart()

    def _of_binding(self) -> Iterator[Promise]:
        request = self.request
        if request.pe > 1 and not all(map(self._room, self.shapes)):
            return  # the objects that it maps by are too small
        is_exclusive = not (request.overload or request.oversubscribe)
        if request.pe > 1:
            yield promises.bound_to_several(request, request.pe, self.cpu)
        elif request.bound_level:
            yield promises.bound_to_level(request, request.bound_level)
        elif request.level and is_exclusive and self._binds_as_it_maps():
            yield promises.bound_to_level(request, request.level)
        cpu = Level.PU if request.level is Level.PU else self.cpu
        if is_exclusive and (request.pe > 1 or request.bind_to == cpu):
            yield promises.apart()
        if request.level and self.has_room() and (request.pe > 1 or self._binds_inside(request.level)):
            yield from self._of_objects(request.level)

    def _binds_as_it_maps(self) -> bool:
        return (
            self.prrte and self.request.mapper == "level" and not self.request.hwthreads and self.has_room()
        )

    def _of_objects(self, level: Level) -> Iterator[Promise]:
        request = self.request
        is_in_one_round = not request.span and not request.oversubscribe and len(request.counts) < 2
        if request.mapper == "ppr":
            limits = dict.fromkeys(self.shapes, request.per_object)
            yield promises.at_most_within(f"no {level} has more ranks than ppr says", request, level, limits)
        elif self.loads and is_in_one_round and self._has_room_in_every_slot():
            limits = {node: ceil(load / self.shapes[node].count(level)) for node, load in self.loads.items()}
            yield promises.at_most_within(f"ranks go round the {level}s of a host", request, level, limits)

    def _cores(self, node: int, first: int, count: int = 1) -> Cpus:
        return frozenset[int]().union(*self.shapes[node].objects(Level.CORE)[first : first + count])
