"""Lists of indexes as people write them: `0-3,8`."""

from collections.abc import Iterable

from .model import MAX_CPUS, Cpus, TopologyError


def parse_cpu_list(text: str) -> Cpus:
    """Read a list such as `0-3,8`. Empty text is the empty set."""
    cpus: set[int] = set()
    for item in dict.fromkeys(text.split(",")) if text.strip() else ():
        ends = [end.strip() for end in item.split("-")]
        if len(ends) > 2 or not all(end.isascii() and end.isdigit() for end in ends):
            raise TopologyError(f"{text!r} is not a CPU list; write numbers and ranges, such as 0-3,8")
        if any(len(end) > 9 or int(end) >= MAX_CPUS for end in ends):
            raise TopologyError(f"{item.strip()!r} is past the highest CPU index, {MAX_CPUS - 1}")
        first, last = int(ends[0]), int(ends[-1])
        if last < first:
            raise TopologyError(f"the range {item.strip()!r} runs backwards; write {last}-{first}")
        cpus.update(range(first, last + 1))
    return frozenset(cpus)


def format_cpu_list(cpus: Iterable[int]) -> str:
    """Write indexes in order, with neighbours joined into ranges."""
    runs: list[list[int]] = []
    for cpu in sorted(set(cpus)):
        if runs and runs[-1][1] == cpu - 1:
            runs[-1][1] = cpu
        else:
            runs.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
