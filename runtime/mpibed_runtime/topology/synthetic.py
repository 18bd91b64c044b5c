"""Read hwloc's synthetic descriptions, such as `package:2 numa:1 core:4 pu:2`.

A description is a list of tiers, from the outermost in. Each says how many objects of its type lie in one
object of the tier before. `[numa]` attaches a NUMA node to each object of the tier before it, and an
`indexes=` attribute renumbers a tier's objects.
"""

import re
from itertools import accumulate
from math import prod
from operator import mul

from .model import MAX_CPUS, Cpus, Level, Topology, TopologyError

_MAX_LEVELS = 32
_EXAMPLE = "package:2 numa:1 core:4 pu:1"

_ATTRIBUTES = r"(?:\s*\(([^()]*)\))?"
_COUNT = r"0x[0-9a-f]{1,8}|\d{1,9}(?!\d)"
# One of `[TYPE(ATTRIBUTES)]`, `TYPE:COUNT(ATTRIBUTES)` or the machine's `(ATTRIBUTES)`. Attributes are
# optional, and so is `TYPE:`.
_ITEM = rf"\s*(?:\[(\w+){_ATTRIBUTES}\]|(?:([a-z]\w*)\s*:\s*)?({_COUNT}){_ATTRIBUTES}|\([^()]*\))"

# hwloc takes any prefix of a type's name that has two letters or more.
_TYPES = ("machine", "package", "die", "group", "numanode", "core", "pu")
_ALIASES = {"socket": "package", "node": "numanode", "tile": "group", "module": "group"}

# Placement ignores the other types, such as l1i and l4.
_LEVELS = {
    "machine": Level.MACHINE,
    "package": Level.PACKAGE,
    "die": Level.GROUP,
    "group": Level.GROUP,
    "numanode": Level.NUMA,
    "l3": Level.L3,
    "l2": Level.L2,
    "l1": Level.L1,
    "core": Level.CORE,
    "pu": Level.PU,
}

# For N bare numbers, hwloc takes the first N types of _GUESSES, and nests them as in _NESTING.
_GUESSES = ("pu", "numanode", "package", "core", "l2", "l1", "l3", "l1i")
_NESTING = ("package", "numanode", "l3", "l2", "l1", "l1i", "core", "pu")


class _Tier:
    """One `TYPE:COUNT` of a description. `name` is empty for a bare number, and `arity` is the count."""

    def __init__(self, name: str, arity: int, attributes: str = "") -> None:
        self.name = name
        self.arity = arity
        self.attributes = attributes
        self.attached: list[str] = []  # the attributes of each `[numa]` that follows

    @property
    def level(self) -> Level | None:
        return _LEVELS.get(_type(self.name))


def from_synthetic(text: str) -> Topology:
    try:
        tiers = _tiers(text.strip().lower())
        _check(tiers)
        return Topology.build(_parts(tiers))
    except TopologyError as error:
        shown = text if len(text) <= 100 else text[:100] + "..."
        raise TopologyError(f"bad topology {shown!r}: {error}. An example is {_EXAMPLE!r}") from None


def _tiers(text: str) -> list[_Tier]:
    tiers, position = [_Tier("machine", 1)], 0
    item = re.compile(_ITEM, re.ASCII)
    for _ in range(_MAX_LEVELS + 1):
        if position == len(text):
            break
        if not (match := item.match(text, position)):
            raise TopologyError(f"expected TYPE:COUNT at {text[position:].strip()[:20]!r}")
        position = match.end()
        memory, memory_attributes, name, count, attributes = match.groups("")
        if memory:
            if _type(memory) != "numanode":
                raise TopologyError(f"only numa may stand in brackets, not {memory!r}")
            tiers[-1].attached.append(memory_attributes)
        elif count:
            tiers.append(_Tier(name, _number(count), attributes))
    else:
        raise TopologyError(f"it has more than {_MAX_LEVELS} levels")
    # The last tier is always the PUs, so it may leave its type out whatever the others do.
    upper_names = [tier.name for tier in tiers[1:-1]]
    if len(tiers) > 1 and not any(upper_names) and (not tiers[-1].name or tiers[-1].level is Level.PU):
        _guess_types(tiers)
    elif not all(upper_names):
        raise TopologyError("give every level a type, or none")
    tiers[-1].name = tiers[-1].name or "pu"
    return tiers


def _number(text: str) -> int:
    """Read a count as C does, where 0x starts a hexadecimal one and 0 an octal one."""
    if text.startswith("0x"):
        return int(text, 16)
    if re.fullmatch("0[0-7]+", text):
        return int(text, 8)
    return int(text)


def _type(name: str) -> str:
    """Spell out a type's name. Data and unified caches are alike here."""
    if cache := re.fullmatch(r"(l[1-5])(?:(i)|[du])?(.*)", name):
        level, instruction, rest = cache.groups("")
        if "cache".startswith(rest):
            return level + instruction
    stem = name.rstrip("0123456789") or name  # a group may be numbered, as in group0
    for known in (*_TYPES, *_ALIASES):
        if len(name) > 1 and known.startswith(stem):
            return _ALIASES.get(known, known)
    raise TopologyError(f"unknown type {name!r}; use package, die, group, numa, l3, l2, l1, core or pu")


def _guess_types(tiers: list[_Tier]) -> None:
    has_memory = any(tier.attached for tier in tiers)
    candidates = [name for name in _GUESSES if not (has_memory and name == "numanode")]
    untyped = len(tiers) - 1  # all but the machine
    guesses = candidates[:untyped]
    groups = ["group"] * (untyped - len(guesses))  # with more tiers than types, the outermost are groups
    names = groups + [name for name in _NESTING if name in guesses]
    for tier, name in zip(tiers[1:], names, strict=True):
        tier.name = name


def _check(tiers: list[_Tier]) -> None:
    levels = [tier.level for tier in tiers]
    if levels[-1] is not Level.PU:
        raise TopologyError("the last level must be pu")
    if any(tier.arity == 0 for tier in tiers):
        raise TopologyError("a count is 0")
    for level in set(levels) - {None, Level.GROUP}:
        if levels.count(level) > 1:
            raise TopologyError(f"it has more than one {level} level")
    nested = [level for level in levels if level in (Level.PACKAGE, Level.CORE)]
    if nested == [Level.CORE, Level.PACKAGE]:
        raise TopologyError("list the levels from the outermost to the innermost")
    if Level.NUMA in levels and any(tier.attached for tier in tiers):
        raise TopologyError("it has both a numa level and [numa]")
    if (count := prod(tier.arity for tier in tiers)) > MAX_CPUS:
        raise TopologyError(f"it has {count} CPUs, and the limit is {MAX_CPUS}")


def _parts(tiers: list[_Tier]) -> list[tuple[Level, int, Cpus]]:
    """Return the (level, OS index, CPUs) of every object, in hwloc's logical order."""
    cpus = _indexes(tiers[-1].attributes, prod(tier.arity for tier in tiers), tiers, unique=True)
    parts: list[tuple[Level, int, Cpus]] = []
    memory: list[tuple[int, int, Cpus]] = []  # for each NUMA node: its end in `cpus`, its width, its CPUs
    memory_attributes = ""
    # For each CPU, the lowest CPU of each object that it lies in, from the machine inwards.
    paths: dict[int, list[int]] = {cpu: [] for cpu in cpus}
    count = 1  # of the objects of the current tier
    for tier in tiers:
        count *= tier.arity
        width = len(cpus) // count
        level = tier.level
        numa_nodes = [tier.attributes] if level is Level.NUMA else tier.attached
        for attributes in numa_nodes:
            memory_attributes += f" {attributes}"
        for position, os_index in enumerate(_indexes(tier.attributes, count, tiers)):
            end = (position + 1) * width
            inside = frozenset(cpus[end - width : end])
            lowest = min(inside)
            for cpu in inside:
                paths[cpu].append(lowest)
            memory += [(end, width, inside)] * len(numa_nodes)
            if level not in (None, Level.NUMA):
                parts.append((level, os_index, inside))
    # NUMA nodes get their OS indexes from left to right, with those inside an object before the object's own.
    memory.sort(key=lambda node: node[:2])
    os_indexes = _indexes(memory_attributes, len(memory), tiers, unique=True)
    # This sort puts the NUMA nodes of one object in the order of their OS indexes. The next one keeps that.
    parts += sorted(
        (Level.NUMA, os_index, inside) for os_index, (_, _, inside) in zip(os_indexes, memory, strict=True)
    )

    def logical_order(part: tuple[Level, int, Cpus]) -> tuple[list[int], int]:
        """hwloc orders siblings by their lowest CPU, and the memory inside an object before its own."""
        _, _, inside = part
        return max(paths[cpu] for cpu in inside), len(inside)

    return sorted(parts, key=logical_order)


def _indexes(attributes: str, count: int, tiers: list[_Tier], unique: bool = False) -> list[int]:
    """Return a level's OS indexes: in order, listed (`0,2,1,3`) or interleaved (`2*2:1*2`, `numa:core`).

    Those of CPUs and NUMA nodes must be `unique`. Those of cores may start again in each package.
    """
    given = re.findall(r"indexes=(\S*)", attributes)
    if not given:
        return list(range(count))
    text, indexes = given[-1], []
    if re.fullmatch(r"\d{1,9}(,\d{1,9})*", text, re.ASCII):
        indexes = [int(index) for index in text.split(",")][:count]
    elif re.fullmatch(r"([1-9]\d{0,4}\*[1-9]\d{0,4}(:|$)){1,32}", text, re.ASCII):
        loops = [(int(stride), int(size)) for stride, size in re.findall(r"(\d+)\*(\d+)", text)]
        indexes = _interleaved(loops, count)
    elif re.fullmatch(r"([a-z]\w*(:|$)){1,32}", text, re.ASCII):
        indexes = _interleaved(_loops_by_type(text.split(":"), count, tiers), count)
    valid = len(indexes) == count
    if valid and unique:
        valid = len(set(indexes)) == count and max(indexes) < MAX_CPUS
    if not valid:
        numbers = f"different numbers below {MAX_CPUS}" if unique else "numbers"
        raise TopologyError(
            f"indexes= must give {count} {numbers}, or STEP*COUNT loops, or types such as numa:core"
        )
    return indexes


def _interleaved(loops: list[tuple[int, int]], count: int) -> list[int]:
    """Number objects by nested (stride, size) loops.

    Each loop gives one digit of an object's index, the first loop the lowest. The digit goes up by one every
    `stride` objects, and wraps at `size`. So the loops (2, 2) and (1, 2) number four objects 0, 2, 1, 3.
    """
    # If the loops do not cover all the objects, a last one with stride 1 covers the rest.
    remaining = max(1, count // prod(size for _, size in loops))
    indexes, weight = [0] * count, 1
    for stride, size in [*loops, (1, remaining)]:
        for position in range(count):
            digit = position // stride % size
            indexes[position] += digit * weight
        weight *= size
    return indexes


def _loops_by_type(names: list[str], count: int, tiers: list[_Tier]) -> list[tuple[int, int]]:
    """Turn types such as `numa:core` into (stride, size) loops.

    Each type loops over its objects within one object of the nearest outer type that is named too.
    """
    totals = list(accumulate((tier.arity for tier in tiers), mul))  # the number of objects in each tier
    depths = [_depth(name, tiers) for name in names]
    loops = []
    for name, depth in zip(names, depths, strict=True):
        if depth is None or totals[depth] > count:
            raise TopologyError(f"indexes= names {name}, which is no level above those objects")
        outer = max((each for each in depths if each is not None and each < depth), default=0)
        loops.append((count // totals[depth], totals[depth] // totals[outer]))
    return loops


def _depth(name: str, tiers: list[_Tier]) -> int | None:
    """Return the position of the tier that a type names, or None if there is none above the PUs."""
    wanted = _type(name)
    depths = [depth for depth, tier in enumerate(tiers[:-1]) if _type(tier.name) == wanted]
    if wanted == "numanode" and not depths and not any(tier.attached for tier in tiers):
        return 0  # without any NUMA node in the description, hwloc gives the machine one
    if wanted == "group" and (number := _suffix(name)):
        # hwloc counts down to 1 for the groups that the description does not number.
        unnumbered = map(str, range(len(depths), 0, -1))
        depths = [depth for depth in depths if (_suffix(tiers[depth].name) or next(unnumbered)) == number]
    return depths[0] if depths else None


def _suffix(name: str) -> str:
    """Return the digits at the end of a name."""
    return name[len(name.rstrip("0123456789")) :]
