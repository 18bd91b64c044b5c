"""How the user wants the job mapped, ranked and bound, in terms common to both series."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from mpibed_runtime.topology import Level

NOT_BOUND = Level.MACHINE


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
    """None is "not said". `arrange` replaces it with the default, which may depend on the job's size."""

    mapper: Mapper | None = None
    mapping_given: bool = False
    level: Level = Level.MACHINE  # the objects of the mappers `object` and `ppr`
    per_object: int = 0  # ppr's count
    quota: tuple[int, Level] | None = None  # --npernode or --npersocket beside --map-by
    span: bool = False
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
    overload: bool = False
    if_supported: bool = False

    default_slots: str = "cores"
    default_hostfile: str | None = None
    launch: bool = True
    displays: frozenset[str] = frozenset()
    notices: list[tuple[str, str]] = field(default_factory=list)  # help topic and text

    def describe(self) -> str:
        mapping = {Mapper.OBJECT: self.level, Mapper.PPR: f"ppr:{self.per_object}:{self.level}", None: "slot"}
        ranking = f"{self.ranking}" + (
            f" {self.ranking_level}" if self.ranking_level != Level.MACHINE else ""
        )
        parts = [
            (f"map by {mapping.get(self.mapper, self.mapper)}", self.mapping_given),
            (f"rank by {ranking if self.ranking else 'the order given'}", self.ranking_given),
            (f"bind to {'none' if self.binding in (None, NOT_BOUND) else self.binding}", self.binding_given),
        ]
        return ", ".join(text if given else f"{text} (default)" for text, given in parts)


def completed(word: str, choices: Iterable[str]) -> str | None:
    """Return the first choice that starts with a word, in any case, as mpirun reads its directives."""
    return next((choice for choice in choices if word and choice.startswith(word.lower())), None)


def whole_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None
