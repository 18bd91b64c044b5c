"""Read hwloc's synthetic descriptions, such as `package:2 numa:1 core:4 pu:2`."""

import re
from itertools import accumulate
from math import prod
from operator import mul

from .model import MAX_CPUS, Cpus, Level, Topology, TopologyError

_MAX_LEVELS = 32
_EXAMPLE = "package:2 numa:1 core:4 pu:1"

_ATTRIBUTES = r"(?:\s*\(([^()]*)\))?"
_COUNT = r"0x[0-9a-f]{1,8}|\d{1,9}(?!\d)"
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

# The types that hwloc gives to bare numbers: in the order in which it uses them up, and in which they nest.
_GUESSES = ("pu", "numanode", "package", "core", "l2", "l1", "l3", "l1i")
_NESTING = ("package", "numanode", "l3", "l2", "l1", "l1i", "core", "pu")


class _Step:
    """One level of a description. `name` is its type as typed, and is empty for a bare number."""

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
        steps = _steps(text.strip().lower())
        _check(steps)
        return Topology.build(_parts(steps))
    except TopologyError as error:
        shown = text if len(text) <= 100 else text[:100] + "..."
        raise TopologyError(f"bad topology {shown!r}: {error}. An example is {_EXAMPLE!r}") from None


def _steps(text: str) -> list[_Step]:
    steps, position = [_Step("machine", 1)], 0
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
            steps[-1].attached.append(memory_attributes)
        elif count:
            steps.append(_Step(name, _number(count), attributes))
    else:
        raise TopologyError(f"it has more than {_MAX_LEVELS} levels")
    names = [step.name for step in steps[1:]]
    if names and not any(names[:-1]) and (not names[-1] or steps[-1].level is Level.PU):
        _guess_types(steps)
    elif not all(names[:-1]):
        raise TopologyError("give every level a type, or none")
    steps[-1].name = steps[-1].name or "pu"
    return steps


def _number(text: str) -> int:
    """Read a count as C does, where 0x starts a hexadecimal one and 0 an octal one."""
    return int(text, 16 if text.startswith("0x") else 8 if re.fullmatch("0[0-7]+", text) else 10)


def _type(name: str) -> str:
    """Spell out a type's name. Data and unified caches are alike here."""
    if (cache := re.fullmatch(r"(l[1-5])(?:(i)|[du])?(.*)", name)) and "cache".startswith(cache[3]):
        return cache[1] + (cache[2] or "")
    for known in (*_TYPES, *_ALIASES):
        if len(name) > 1 and known.startswith(name.rstrip("0123456789") or name):
            return _ALIASES.get(known, known)
    raise TopologyError(f"unknown type {name!r}; use package, die, group, numa, l3, l2, l1, core or pu")


def _guess_types(steps: list[_Step]) -> None:
    has_memory = any(step.attached for step in steps)
    guesses = [name for name in _GUESSES if not (has_memory and name == "numanode")][: len(steps) - 1]
    names = ["group"] * (len(steps) - 1 - len(guesses)) + [name for name in _NESTING if name in guesses]
    for step, name in zip(steps[1:], names, strict=True):
        step.name = name


def _check(steps: list[_Step]) -> None:
    levels = [step.level for step in steps]
    if levels[-1] is not Level.PU:
        raise TopologyError("the last level must be pu")
    if any(step.arity == 0 for step in steps):
        raise TopologyError("a count is 0")
    for level in set(levels) - {None, Level.GROUP}:
        if levels.count(level) > 1:
            raise TopologyError(f"it has more than one {level} level")
    nested = [level for level in levels if level in (Level.PACKAGE, Level.CORE)]
    if nested == [Level.CORE, Level.PACKAGE]:
        raise TopologyError("list the levels from the outermost to the innermost")
    if Level.NUMA in levels and any(step.attached for step in steps):
        raise TopologyError("it has both a numa level and [numa]")
    if (count := prod(step.arity for step in steps)) > MAX_CPUS:
        raise TopologyError(f"it has {count} CPUs, and the limit is {MAX_CPUS}")


def _parts(steps: list[_Step]) -> list[tuple[Level, int, Cpus]]:
    cpus = _indexes(steps[-1].attributes, prod(step.arity for step in steps), steps, unique=True)
    parts: list[tuple[Level, int, Cpus]] = []
    memory: list[tuple[int, int, Cpus]] = []
    memory_attributes = ""
    paths: dict[int, list[int]] = {cpu: [] for cpu in cpus}
    count = 1
    for step in steps:
        count *= step.arity
        width = len(cpus) // count
        nodes = [step.attributes] if step.level is Level.NUMA else step.attached
        memory_attributes += " ".join(["", *nodes])
        level = step.level
        for position, os_index in enumerate(_indexes(step.attributes, count, steps)):
            inside = frozenset(cpus[position * width : (position + 1) * width])
            lowest = min(inside)
            for cpu in inside:
                paths[cpu].append(lowest)
            memory += [(position * width + width, width, inside)] * len(nodes)
            if level not in (None, Level.NUMA):
                parts.append((level, os_index, inside))
    memory.sort(key=lambda node: node[:2])
    os_indexes = _indexes(memory_attributes, len(memory), steps, unique=True)
    # The NUMA nodes of one object are in the order of their OS indexes.
    parts += sorted((Level.NUMA, index, node[2]) for index, node in zip(os_indexes, memory, strict=True))
    # hwloc orders siblings by their lowest CPU, and the memory inside an object before the object's own.
    return sorted(parts, key=lambda part: (max(paths[cpu] for cpu in part[2]), len(part[2])))


def _indexes(attributes: str, count: int, steps: list[_Step], unique: bool = False) -> list[int]:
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
        loops = [(int(step), int(size)) for step, size in re.findall(r"(\d+)\*(\d+)", text)]
        indexes = _interleaved(loops, count)
    elif re.fullmatch(r"([a-z]\w*(:|$)){1,32}", text, re.ASCII):
        indexes = _interleaved(_loops_by_type(text.split(":"), count, steps), count)
    if len(indexes) != count or (unique and (len(set(indexes)) != count or max(indexes) >= MAX_CPUS)):
        numbers = f"different numbers below {MAX_CPUS}" if unique else "numbers"
        raise TopologyError(
            f"indexes= must give {count} {numbers}, or STEP*COUNT loops, or types such as numa:core"
        )
    return indexes


def _interleaved(loops: list[tuple[int, int]], count: int) -> list[int]:
    """Count through each (step, size) loop in turn, the first fastest, and last through what they leave."""
    indexes, scale = [0] * count, 1
    for step, size in [*loops, (1, max(1, count // prod(size for _, size in loops)))]:
        indexes = [index + position // step % size * scale for position, index in enumerate(indexes)]
        scale *= size
    return indexes


def _loops_by_type(names: list[str], count: int, steps: list[_Step]) -> list[tuple[int, int]]:
    """Each type loops over its objects within the nearest outer type that is named too."""
    widths = list(accumulate((step.arity for step in steps), mul))
    depths = [_depth(name, steps) for name in names]
    loops = []
    for name, depth in zip(names, depths, strict=True):
        if depth is None or widths[depth] > count:
            raise TopologyError(f"indexes= names {name}, which is no level above those objects")
        outer = max((each for each in depths if each is not None and each < depth), default=0)
        loops.append((count // widths[depth], widths[depth] // widths[outer]))
    return loops


def _depth(name: str, steps: list[_Step]) -> int | None:
    wanted = _type(name)
    depths = [depth for depth, step in enumerate(steps[:-1]) if _type(step.name) == wanted]
    if wanted == "numanode" and not depths and not any(step.attached for step in steps):
        return 0  # the one that hwloc adds to the machine
    if wanted == "group" and (number := _suffix(name)):
        # hwloc counts down to 1 for the groups that the description does not number.
        unnumbered = map(str, range(len(depths), 0, -1))
        depths = [depth for depth in depths if (_suffix(steps[depth].name) or next(unnumbered)) == number]
    return depths[0] if depths else None


def _suffix(name: str) -> str:
    return name[len(name.rstrip("0123456789")) :]
