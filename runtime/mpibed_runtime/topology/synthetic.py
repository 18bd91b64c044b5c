"""Read hwloc's synthetic descriptions, such as `package:2 numa:1 core:4 pu:2`."""

import re
from math import prod

from .model import MAX_CPUS, Cpus, Level, Topology, TopologyError

_MAX_LEVELS = 32
_EXAMPLE = "package:2 numa:1 core:4 pu:1"

_ATTRIBUTES = r"(?:\(([^()]*)\))?"
_ITEM = rf"\s*(?:\[(\w+){_ATTRIBUTES}\]|(?:([a-z]\w*):\s*)?(\d{{1,9}})(?!\d){_ATTRIBUTES}|\([^()]*\))"

# hwloc takes any prefix of a type's name that has two letters or more.
_NAMES = {
    "package": Level.PACKAGE,
    "socket": Level.PACKAGE,
    "die": Level.GROUP,
    "group": Level.GROUP,
    "numanode": Level.NUMA,
    "node": Level.NUMA,
    "core": Level.CORE,
    "pu": Level.PU,
}
_CACHES = {"1": Level.L1, "2": Level.L2, "3": Level.L3}

# The types that hwloc gives to bare numbers, in the order in which it uses them up.
_GUESSES = (Level.PU, Level.NUMA, Level.PACKAGE, Level.CORE, Level.L2, Level.L1, Level.L3)


class _Step:
    """One level of a description. `level` is None for those that placement ignores, such as L1i."""

    def __init__(self, level: Level | None, arity: int, attributes: str = "") -> None:
        self.level = level
        self.arity = arity
        self.attributes = attributes
        self.attached: list[str] = []  # the attributes of each `[numa]` that follows


def from_synthetic(text: str) -> Topology:
    try:
        steps = _steps(text.strip().lower())
        _check(steps)
        return Topology.build(_parts(steps))
    except TopologyError as error:
        shown = text if len(text) <= 100 else text[:100] + "..."
        raise TopologyError(f"bad topology {shown!r}: {error}. An example is {_EXAMPLE!r}") from None


def _steps(text: str) -> list[_Step]:
    steps, names, position = [_Step(Level.MACHINE, 1)], [], 0
    item = re.compile(_ITEM, re.ASCII)
    for _ in range(_MAX_LEVELS + 1):
        if position == len(text):
            break
        if not (match := item.match(text, position)):
            raise TopologyError(f"expected TYPE:COUNT at {text[position:].strip()[:20]!r}")
        position = match.end()
        memory, memory_attributes, name, count, attributes = match.groups("")
        if memory:
            if _level(memory) is not Level.NUMA:
                raise TopologyError(f"only numa may stand in brackets, not {memory!r}")
            steps[-1].attached.append(memory_attributes)
        elif count:
            names.append(name)
            steps.append(_Step(_level(name) if name else None, int(count), attributes))
    else:
        raise TopologyError(f"it has more than {_MAX_LEVELS} levels")
    if names and not any(names[:-1]) and steps[-1].level in (None, Level.PU):
        _guess_levels(steps)
    elif not all(names[:-1]):
        raise TopologyError("give every level a type, or none")
    elif names and not names[-1]:
        steps[-1].level = Level.PU
    return steps


def _level(name: str) -> Level | None:
    if cache := re.fullmatch(r"l([1-5])([diu]?)(?:cache)?", name):
        return None if cache[2] == "i" else _CACHES.get(cache[1])
    for known, level in _NAMES.items():
        if len(name) > 1 and known.startswith(name.rstrip("0123456789") or name):
            return level
    raise TopologyError(f"unknown type {name!r}; use package, die, group, numa, l3, l2, l1, core or pu")


def _guess_levels(steps: list[_Step]) -> None:
    has_memory = any(step.attached for step in steps)
    guesses = [level for level in _GUESSES if not (has_memory and level is Level.NUMA)][: len(steps) - 1]
    levels = [Level.GROUP] * (len(steps) - 1 - len(guesses)) + [level for level in Level if level in guesses]
    for step, level in zip(steps[1:], levels, strict=True):
        step.level = level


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
    cpus = _indexes(steps[-1].attributes, prod(step.arity for step in steps))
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
        for position, os_index in enumerate(_indexes(step.attributes, count)):
            inside = frozenset(cpus[position * width : (position + 1) * width])
            lowest = min(inside)
            for cpu in inside:
                paths[cpu].append(lowest)
            memory += [(position * width + width, width, inside)] * len(nodes)
            if step.level not in (None, Level.NUMA):
                parts.append((step.level, os_index, inside))
    memory.sort(key=lambda node: node[:2])
    os_indexes = _indexes(memory_attributes, len(memory))
    parts += [
        (Level.NUMA, os_index, inside) for os_index, (_, _, inside) in zip(os_indexes, memory, strict=True)
    ]
    # hwloc orders siblings by their lowest CPU, and the memory inside an object before the object's own.
    return sorted(parts, key=lambda part: (max(paths[cpu] for cpu in part[2]), len(part[2])))


def _indexes(attributes: str, count: int) -> list[int]:
    """Return the OS indexes of a level: in order, listed (`indexes=0,2,1,3`) or interleaved (`2*2:1*2`)."""
    given = re.search(r"indexes=(\S*)", attributes)
    if not given:
        return list(range(count))
    indexes: list[int] = []
    if re.fullmatch(r"\d{1,9}(,\d{1,9})*", given[1], re.ASCII):
        indexes = [int(index) for index in given[1].split(",")]
    elif re.fullmatch(r"([1-9]\d{0,4}\*[1-9]\d{0,4}(:|$)){1,32}", given[1], re.ASCII):
        loops = [(int(step), int(size)) for step, size in re.findall(r"(\d+)\*(\d+)", given[1])]
        loops.append((1, max(1, count // prod(size for _, size in loops))))
        indexes, scale = [0] * count, 1
        for step, size in loops:
            indexes = [index + position // step % size * scale for position, index in enumerate(indexes)]
            scale *= size
    if len(indexes) != count or len(set(indexes)) != count or any(index >= MAX_CPUS for index in indexes):
        raise TopologyError(
            f"indexes= must give {count} different numbers below {MAX_CPUS}, or STEP*COUNT loops"
        )
    return indexes
