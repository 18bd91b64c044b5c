"""Sets of ranks as text: `3`, `4-7`, `0-3,8`, and `1-1023:2` for every second rank."""

import re
from collections.abc import Iterable

from mpibed.support import limits
from mpibed_runtime.topology import format_cpu_list

_ITEM = re.compile(r"\s*([0-9]{1,9})(?:\s*-\s*([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?\s*")


def parse_ranks(text: str) -> list[range]:
    """Read a set of ranks without expanding it, or raise ValueError."""
    ranges = []
    for item in text.split(","):
        match = _ITEM.fullmatch(item)
        if not match:
            raise ValueError("not a rank or a range of ranks, such as 3 or 4-7")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise ValueError(f"the range runs backwards; write {last}-{first}")
        if last >= limits.RANKS:
            raise ValueError(f"rank {last} is past the limit of {limits.RANKS:,} ranks")
        ranges.append(range(first, last + 1, int(match[3] or 1)))
    return ranges


def expand_ranks(text: str) -> list[int]:
    return sorted(set().union(*set(parse_ranks(text))))


def format_ranks(ranks: Iterable[int]) -> str:
    return format_cpu_list(ranks)


def name_ranks(ranks: Iterable[int]) -> str:
    """Return "rank 3" or "ranks 0-3,8"."""
    distinct = set(ranks)
    return f"{'ranks' if len(distinct) > 1 else 'rank'} {format_ranks(distinct)}"
