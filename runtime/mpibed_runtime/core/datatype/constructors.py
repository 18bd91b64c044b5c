"""The standard's constructors of derived datatypes. Displacements and strides here are in bytes."""

from collections.abc import Sequence
from math import prod

from mpibed_runtime.core.datatype.typemap import Part, Typemap
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.mca.step import step

ORDER_C, ORDER_FORTRAN = 0, 1
DISTRIBUTE_BLOCK, DISTRIBUTE_CYCLIC, DISTRIBUTE_NONE = 0, 1, 2
DISTRIBUTE_DFLT_DARG = -1


def _require(condition: bool, problem: str, error_class: ErrorClass = ErrorClass.ARG) -> None:
    if not condition:
        raise MpiError(error_class, problem)


@step
def contiguous(old: Typemap, count: int) -> Typemap:
    _require(count >= 0, f"count {count} is negative", ErrorClass.COUNT)
    return Typemap([Part(old, 0, count, old.extent)])


def hvector(old: Typemap, count: int, blocklength: int, stride: int) -> Typemap:
    _require(count >= 0, f"count {count} is negative", ErrorClass.COUNT)
    _require(blocklength >= 0, f"block length {blocklength} is negative")
    return Typemap([Part(contiguous(old, blocklength), 0, count, stride)])


def struct(blocklengths: Sequence[int], displacements: Sequence[int], olds: Sequence[Typemap]) -> Typemap:
    _require(min(blocklengths, default=0) >= 0, "a block length is negative")
    blocks = zip(blocklengths, displacements, olds, strict=True)
    return Typemap([Part(old, displacement, length, old.extent) for length, displacement, old in blocks])


@step
def resized(old: Typemap, lb: int, extent: int) -> Typemap:
    return Typemap([Part(old, 0, 1, 0)], (lb, lb + extent))


def _array(old: Typemap, axes: list[tuple[int, list[tuple[int, int]]]], order: int) -> Typemap:
    """Select from an array. Each axis is its length, and the (start, length) of the blocks taken."""
    _require(order in (ORDER_C, ORDER_FORTRAN), f"order {order} is neither ORDER_C nor ORDER_FORTRAN")
    _require(bool(axes), "an array needs at least one dimension")
    # Build from the axis that varies fastest, which in C order is the last.
    innermost_first = axes[::-1] if order == ORDER_C else axes
    for size, blocks in innermost_first:
        step = old.extent
        old = Typemap([Part(old, start * step, length, step) for start, length in blocks], (0, size * step))
    return old


def subarray(
    old: Typemap, sizes: Sequence[int], subsizes: Sequence[int], starts: Sequence[int], order: int
) -> Typemap:
    axes = []
    for size, length, start in zip(sizes, subsizes, starts, strict=True):
        fits = length >= 1 and 0 <= start <= size - length
        _require(fits, f"{length} items from {start} do not fit a dimension of {size}")
        axes.append((size, [(start, length)]))
    return _array(old, axes, order)


def _dealt_blocks(
    size: int, distribution: int, darg: int, ranks: int, coordinate: int
) -> list[tuple[int, int]]:
    """Return the blocks of one axis that fall to the rank at `coordinate`."""
    even_share = (size + ranks - 1) // ranks
    defaults = {DISTRIBUTE_BLOCK: even_share, DISTRIBUTE_CYCLIC: 1, DISTRIBUTE_NONE: size}
    _require(distribution in defaults, f"distribution {distribution} is not one of DISTRIBUTE_*")
    uses_default = darg == DISTRIBUTE_DFLT_DARG or distribution == DISTRIBUTE_NONE
    block = defaults[distribution] if uses_default else darg
    covered = distribution == DISTRIBUTE_CYCLIC or block * ranks >= size
    _require(block >= 1 and covered, f"{ranks} blocks of {block} do not cover a dimension of {size}")
    return [(start, min(block, size - start)) for start in range(coordinate * block, size, ranks * block)]


def darray(
    old: Typemap,
    size: int,
    rank: int,
    gsizes: Sequence[int],
    distribs: Sequence[int],
    dargs: Sequence[int],
    psizes: Sequence[int],
    order: int,
) -> Typemap:
    _require(0 <= rank < size, f"rank {rank} is outside 0..{size - 1}")
    fits = prod(psizes) == size and min(psizes, default=1) > 0
    _require(fits, f"the grid {list(psizes)} does not have {size} ranks")
    axes = []
    for length, distribution, darg, ranks in zip(gsizes, distribs, dargs, psizes, strict=True):
        size //= ranks
        coordinate, rank = divmod(rank, size)
        axes.append((length, _dealt_blocks(length, distribution, darg, ranks, coordinate)))
    return _array(old, axes, order)
