"""How the user wants the job mapped, ranked and bound, in terms common to both series."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from mpibed_runtime.launch.options.values import completed, whole_number
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.topology import Level

NOT_BOUND = Level.MACHINE  # a process that is bound to the whole machine may run anywhere


class Mapper(StrEnum):
    SLOT = "slot"
    NODE = "node"
    OBJECT = "object"
    PPR = "ppr"
    CPU_LIST = "pe-list"
    SEQUENTIAL = "seq"
    RANKFILE = "rankfile"


class Ranking(StrEnum):
    SLOT = "slot"  # node after node, in the order of mapping
    NODE = "node"  # one from each node in turn
    OBJECT = "object"  # node after node, one from each of its objects in turn
    FILL = "fill"  # object after object
    SPAN = "span"  # one from each object of the whole job in turn


@dataclass
class Policy:
    """The options and variables of placement, once read.

    A field is None if the user has not set it. `Rules.arrange` then fills in the default, which may depend on
    the job's size. The `_given` fields remember which is which, as a default yields where a request fails.
    """

    mapper: Mapper | None = None
    mapping_given: bool = False
    level: Level = Level.MACHINE  # the objects of the mappers `object` and `ppr`
    per_object: int = 0  # ppr's count
    quota: tuple[int, Level] | None = None  # --npernode or --npersocket beside --map-by
    span: bool = False  # balance over the objects of all nodes, instead of filling node after node
    oversubscribe: bool | None = None
    no_local: bool = False
    cpus_per_rank: int = 0
    hwthreads: bool = False  # a CPU is a hardware thread, not a core
    cpu_list: str | None = None
    ordered: bool = False  # each rank gets one CPU of the list, not all of it
    file: str | None = None  # the rankfile, or the sequential mapper's hosts

    ranking: Ranking | None = None
    ranking_given: bool = False
    ranking_level: Level = Level.MACHINE

    binding: Level | None = None
    binding_given: bool = False
    overload: bool = False  # an object may have more processes bound to it than it has CPUs
    if_supported: bool = False  # a process that cannot be bound runs unbound

    default_slots: str = "cores"
    default_hostfile: str | None = None
    launch: bool = True
    displays: frozenset[str] = frozenset()
    notices: list[tuple[str, str]] = field(default_factory=list)  # help topic and text

    @property
    def cpu_level(self) -> Level:
        """What counts as one CPU."""
        return Level.PU if self.hwthreads else Level.CORE

    @property
    def maps_too_low(self) -> bool:
        """Whether a rank needs several CPUs, but is mapped to a single one."""
        single = self.mapper is Mapper.OBJECT and self.level in (Level.PU, self.cpu_level)
        return single and self.cpus_per_rank > 1

    def describe(self) -> str:
        """Say how the job is mapped, ranked and bound, and mark the defaults."""
        if self.mapper is Mapper.OBJECT:
            mapping = str(self.level)
        elif self.mapper is Mapper.PPR:
            mapping = f"ppr:{self.per_object}:{self.level}"
        else:
            mapping = self.mapper or Mapper.SLOT
        level = "" if self.ranking_level is Level.MACHINE else f" {self.ranking_level}"
        ranking = f"{self.ranking}{level}" if self.ranking else "the order given"
        binding = "none" if self.binding in (None, NOT_BOUND) else self.binding
        parts = [
            (f"map by {mapping}", self.mapping_given),
            (f"rank by {ranking}", self.ranking_given),
            (f"bind to {binding}", self.binding_given),
        ]
        return ", ".join(text if given else f"{text} (default)" for text, given in parts)


def read_pattern(
    text: str, count: str, resource: str, levels: Mapping[str, Level], status: int
) -> tuple[int, Level]:
    """Read the two fields of `ppr:COUNT:RESOURCE`. `text` is the whole directive, for the refusal."""
    name, per_object = completed(resource, levels), whole_number(count)
    if not name or not per_object:
        raise errors.unrecognized("ppr pattern", text, [f"ppr:N:{each}" for each in levels], status)
    return per_object, levels[name]
