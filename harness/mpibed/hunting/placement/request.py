"""What a trial asks of a launcher, apart from how any launcher spells it."""

from dataclasses import dataclass, fields
from functools import cache
from typing import Literal, NamedTuple

from mpibed.cluster.spec import ClusterSpec, NodeSpec, numbered_nodes
from mpibed_runtime.topology import Cpus, Level, from_synthetic

# From the outermost in, as they nest in every `Shape`.
LEVELS = (Level.PACKAGE, Level.NUMA, Level.L3, Level.L2, Level.L1, Level.CORE, Level.PU)
CACHES = (Level.L3, Level.L2, Level.L1)

Mapper = Literal["default", "slot", "node", "level", "ppr", "seq", "rankfile", "pe-list"]
HostList = Literal["none", "counts", "repeats", "hostfile"]
Spelling = Literal["options", "older options", "variables", "parameter file"]


class Shape(NamedTuple):
    """A node's hardware."""

    packages: int = 1
    numa_nodes: int = 1  # in a package
    cores: int = 2  # in a NUMA node
    threads: int = 1  # in a core
    caches: bool = False
    interleaved: bool = False  # the threads of a core are numbered far apart, as Linux has them

    @property
    def text(self) -> str:
        cores = f"core:{self.cores}"
        if self.caches:
            sharing = 1 if self.cores % 2 else 2
            cores = f"l3:1 l2:{self.cores // sharing} l1:{sharing} core:1"
        total = self.packages * self.numa_nodes * self.cores
        indexes = f"(indexes={self.threads}*{total}:1*{self.threads})" if self.interleaved else ""
        return f"package:{self.packages} numa:{self.numa_nodes} {cores} pu:{self.threads}{indexes}"

    def objects(self, level: Level) -> list[Cpus]:
        """Return the CPUs of each object of a level, in logical order."""
        return _objects(self.text, level)

    def count(self, level: Level) -> int:
        return len(self.objects(level))


@cache
def _objects(text: str, level: Level) -> list[Cpus]:
    return [each.cpus for each in from_synthetic(text).objects(level)]


class Host(NamedTuple):
    """An entry of the list of hosts."""

    node: int
    slots: int | None = None
    max_slots: int | None = None


class Line(NamedTuple):
    """One rank of a sequence or a rankfile. Only a rankfile names its cores, which are logical."""

    node: int
    first_core: int = 0
    cores: int = 1


@dataclass(frozen=True)
class Request:
    """One launch. Each default is the plainest choice, and is what shrinking tries first."""

    shapes: tuple[Shape, ...]  # of each node; the launcher runs on the first
    hosts: tuple[Host, ...] = (Host(0),)  # in the order of the nodes
    host_list: HostList = "none"
    counts: tuple[int, ...] = (1,)  # the -n of each program; empty for one program with none
    mapper: Mapper = "default"
    level: Level | None = None  # what "level" and "ppr" map by
    per_object: int = 0  # the N of ppr
    lines: tuple[Line, ...] = ()
    relative: bool = False  # a rankfile names hosts as +nN
    by_package: bool = False  # a rankfile names cores as PACKAGE:CORE
    cpu_list: tuple[int, ...] = ()
    as_range: bool = False  # the list is written as FIRST-LAST
    ordered: bool = False
    pe: int = 1
    hwthreads: bool = False
    span: bool = False
    oversubscribe: bool = False
    nolocal: bool = False
    rank_by: str | None = None
    bind_to: str | None = None
    overload: bool = False
    if_supported: bool = False
    spelling: Spelling = "options"
    socket: bool = False  # the older word for a package
    capitals: bool = False

    @property
    def cluster(self) -> ClusterSpec:
        first = self.shapes[0]
        if len(set(self.shapes)) == 1:
            return ClusterSpec(nodes=len(self.shapes), topology=first.text)
        names = numbered_nodes(len(self.shapes))
        return ClusterSpec(
            nodes={n: NodeSpec(topology=s.text) for n, s in zip(names, self.shapes, strict=True)}
        )

    @property
    def usable_hosts(self) -> list[Host]:
        return [host for host in self.hosts if host.node or not self.nolocal]

    @property
    def bound_level(self) -> Level | None:
        return Level(self.bind_to) if self.bind_to in LEVELS else None

    @property
    def is_sound(self) -> bool:
        """Whether its nodes, levels and cores exist, and its list of hosts can be written."""
        named = {self.level, self.bind_to, (self.rank_by or "").partition(":")[0]}
        listed = {host.node: self.shapes[host.node] for host in self.hosts}
        return (
            self._has_writable_hosts()
            and (named.isdisjoint(CACHES) or all(shape.caches for shape in self.shapes))
            and all(line.node in listed for line in self.lines)
            and all(
                line.first_core + line.cores <= listed[line.node].count(Level.CORE) for line in self.lines
            )
            and all(cpu < shape.count(Level.CORE) for cpu in self.cpu_list for shape in self.shapes)
        )

    def _has_writable_hosts(self) -> bool:
        if self.host_list == "none":
            return self.hosts == (Host(0),)
        if self.host_list == "hostfile":
            return bool(self.hosts) and all(host.slots != 0 for host in self.hosts)
        least = 0 if self.host_list == "counts" else 1
        return bool(self.hosts) and all(
            host.max_slots is None and host.slots is not None and host.slots >= least for host in self.hosts
        )

    @property
    def features(self) -> frozenset[str]:
        """What it uses, without the numbers. Requests that fail for one cause have these in common."""
        words = {each.name.replace("_", " ") for each in fields(self) if getattr(self, each.name) is True}
        slots = {host.slots for host in self.hosts}
        others = {
            f"map by {self.mapper}": self.mapper != "default",
            "rank by " + _kind_of(self.rank_by): self.rank_by is not None,
            "binding": self.bound_level is not None,
            "PE": self.pe > 1,
            "cpu list": bool(self.cpu_list),
            "no count": not self.counts,
            "several programs": len(self.counts) > 1,
            "other hosts": any(host.node for host in self.hosts),
            "unlike nodes": len(set(self.shapes)) > 1,
            "zero slots": 0 in slots,
            "max slots": any(host.max_slots for host in self.hosts),
            "older options": self.spelling == "older options",
            "parameter file": self.spelling == "parameter file",
            "default policy": self.spelling in ("variables", "parameter file"),
        }
        return frozenset(words | {word for word, is_used in others.items() if is_used})


def _kind_of(ranking: str | None) -> str:
    return "level" if (ranking or "").partition(":")[0] in LEVELS else ranking or ""


def node_name(node: int) -> str:
    return numbered_nodes(node + 1)[-1]


def hosts_of(lines: tuple[Line, ...]) -> tuple[Host, ...]:
    """Return hosts with a slot for each line that names them."""
    nodes = [line.node for line in lines]
    return tuple(Host(node, nodes.count(node)) for node in sorted(set(nodes)))
