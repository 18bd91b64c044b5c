"""How algorithms that need a power of two of ranks take any number.

The first ranks form pairs, and one of each pair stands in for both. Those, and the ranks with no pair, are
the *members*.
"""

from functools import lru_cache
from typing import NamedTuple


class Pairing(NamedTuple):
    members: list[int]
    mate: int | None  # the other rank of this one's pair
    place: int | None  # this rank's place in `members`
    partners: list[int]  # the members whose index differs in one bit, lowest bit first


@lru_cache(maxsize=256)
def pairing(rank: int, size: int, *, odd_stays: bool) -> Pairing:
    steps = size.bit_length() - 1
    paired = 2 * (size - (1 << steps))
    members = [*range(odd_stays, paired, 2), *range(paired, size)]
    mate = rank ^ 1 if rank < paired else None
    if rank not in members:
        return Pairing(members, mate, None, [])
    index = members.index(rank)
    return Pairing(members, mate, index, [members[index ^ 1 << step] for step in range(steps)])
