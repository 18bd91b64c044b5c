"""The shapes of tree that coll/tuned sends along (ompi/mca/coll/base/coll_base_topo.c).

The shape decides who talks to whom, and so how a floating-point sum rounds. Each function gives one rank's
place. Within them, ranks are counted from the root.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

_MOST_CHAINS = 32


class Place(NamedTuple):
    parent: int | None
    children: list[int]


def _in_ranks(parent: int | None, children: Iterable[int], size: int, root: int) -> Place:
    """Count from rank 0 again, and leave out the children that are past the end."""
    return Place(
        None if parent is None else (parent + root) % size,
        [(child + root) % size for child in children if child < size],
    )


@lru_cache(maxsize=256)
def chains(rank: int, size: int, root: int, fanout: int) -> Place:
    """Hang `fanout` runs of consecutive ranks from the root, the longer ones first."""
    own = (rank - root) % size
    fanout = max(1, min(fanout, size - 1, _MOST_CHAINS))
    each, extra = divmod(size - 1, fanout)
    heads = list(accumulate((each + (chain < extra) for chain in range(fanout - 1)), initial=1))
    if own == 0:
        return _in_ranks(None, heads, size, root)
    return _in_ranks(0 if own in heads else own - 1, [] if own + 1 in heads else [own + 1], size, root)


@lru_cache(maxsize=256)
def binary(rank: int, size: int, root: int) -> Place:
    """Fill the tree level by level, first children first. So the root's left subtree has the odd ranks."""
    own = (rank - root) % size
    width = 1 << (own + 1).bit_length() - 1  # of this rank's level, which begins at width - 1
    above = width // 2
    parent = above - 1 + (own - width + 1) % above if own else None
    return _in_ranks(parent, (own + width, own + 2 * width), size, root)


@lru_cache(maxsize=256)
def in_order_binary(rank: int, size: int) -> Place:
    """Root the tree at the last rank, such that each subtree is a run of ranks with its top at the end."""
    parent, start, top = None, 0, size - 1
    while True:
        middle = start + (top + 1 - start) // 2
        if rank == top:
            runs = (range(middle, top), range(start, middle))
            return Place(parent, [run[-1] for run in runs if run])
        parent = top
        start, top = (middle, top - 1) if rank >= middle else (start, middle - 1)


@lru_cache(maxsize=256)
def binomial(rank: int, size: int, root: int) -> Place:
    """A rank's parent lacks its highest bit. In `binomial.tree_of` it lacks the lowest."""
    own = (rank - root) % size
    bits = own.bit_length()
    children = (own + (1 << bit) for bit in range(bits, size.bit_length()))
    return _in_ranks(own - (1 << bits - 1) if own else None, children, size, root)


@lru_cache(maxsize=256)
def knomial(rank: int, size: int, root: int, radix: int) -> Place:
    """A rank's parent lacks its lowest digit in base `radix`. The farthest children come first."""
    own = (rank - root) % size
    radix = max(radix, 2)
    children: list[int] = []
    unit = 1
    while unit < size and own % (unit * radix) == 0:
        children[:0] = range(own + unit, min(own + unit * radix, size), unit)
        unit *= radix
    return _in_ranks(own - own % (unit * radix) if own else None, children, size, root)
