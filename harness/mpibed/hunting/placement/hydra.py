"""MPICH's mpiexec, by `mpiexec -bind-to -help` and the page "Using the Hydra Process Manager".

A request's `pe` is the count in `-bind-to core:2`, ppr is `-ppn`, and a list of CPUs is `-bind-to user:`.
"""

from collections import Counter
from collections.abc import Iterator
from random import Random

from mpibed.case.model import Requires
from mpibed.hunting.placement import promises
from mpibed.hunting.placement.launcher import Command, Launcher, dealt
from mpibed.hunting.placement.promises import Promise
from mpibed.hunting.placement.request import LEVELS, Request, node_name
from mpibed.support.families import ByFamily
from mpibed_runtime.topology import Level


class Hydra(Launcher):
    program = "mpiexec"
    rank_variable = "PMI_RANK"
    size_variable = "PMI_SIZE"
    requires = Requires(release=ByFamily(mpich=">=3.2"))
    mappers = ("default", "level", "ppr")
    twists = ("binding", "several objects", "programs", "cpu list", "more ranks than slots")

    def draw_ranking(self, rng: Random) -> None:
        return None

    def is_documented(self, request: Request) -> bool:
        r = request
        needs = (
            (r.mapper == "level" or r.pe > 1, r.bound_level),
            (r.mapper == "ppr", r.level is None and r.host_list != "none"),
            (r.cpu_list, r.bind_to is None),
        )
        has_slots = r.host_list == "none" or (
            r.host_list != "repeats" and all(each.slots for each in r.hosts)
        )
        return bool(r.counts) and has_slots and all(need for is_used, need in needs if is_used)

    def command(self, request: Request) -> Command:
        entries = [f"{node_name(host.node)}:{host.slots}" for host in request.hosts]
        options, files = [], {}
        if request.host_list == "hostfile":
            options, files = ["-f", "hosts"], {"hosts": "".join(f"{entry}\n" for entry in entries)}
        elif request.host_list == "counts":
            options = ["-hosts", ",".join(entries)]
        if request.mapper == "ppr":
            options += ["-ppn", str(request.per_object)]
        if request.level:
            options += ["-map-by", _word(request.level)]
        if request.cpu_list:
            options += ["-bind-to", "user:" + ",".join(map(str, request.cpu_list))]
        elif request.bind_to:
            options += ["-bind-to", _word(request.bind_to) + f":{request.pe}" * (request.pe > 1)]
        return Command(options, files)

    def must_start(self, request: Request) -> bool:
        level = request.bound_level
        return level is None or all(request.pe <= shape.count(level) for shape in request.shapes)

    def promises(self, request: Request, started: int) -> Iterator[Promise]:
        size = sum(request.counts)
        yield promises.numbered(size)
        if len(request.counts) > 1:
            yield promises.in_blocks(request.counts)
        nodes = dealt({host.node: request.per_object or host.slots or 1 for host in request.hosts}, size)
        yield promises.on_nodes("the hosts take their shares of the ranks in turn", nodes)
        loads = Counter(nodes)
        if request.cpu_list and max(loads.values()) <= len(request.cpu_list):
            cpus = [request.cpu_list[nodes[:rank].count(node)] for rank, node in enumerate(nodes)]
            places = [(node, frozenset([cpu])) for node, cpu in zip(nodes, cpus, strict=True)]
            yield promises.bound_exactly("the ranks of a host take the listed CPUs in turn", request, places)
        elif request.bound_level:
            yield from _of_binding(request, request.bound_level, loads)
        elif not request.cpu_list:
            yield promises.bound_to_level(request, Level.MACHINE)


def _of_binding(request: Request, level: Level, loads: Counter[int]) -> Iterator[Promise]:
    fits = all(load * request.pe <= request.shapes[node].count(level) for node, load in loads.items())
    if request.pe == 1:
        yield promises.bound_to_level(request, level)
    elif fits and not request.level:
        yield promises.bound_to_several(request, request.pe, level)
    if fits and not request.level:
        yield promises.apart()
    if request.level and request.pe == 1 and LEVELS.index(level) >= LEVELS.index(request.level):
        limits = {node: -(-load // request.shapes[node].count(request.level)) for node, load in loads.items()}
        words = f"ranks go round the {request.level}s of a host"
        yield promises.at_most_within(words, request, request.level, limits)


def _word(level: str) -> str:
    return level.replace(Level.PACKAGE, "socket")
