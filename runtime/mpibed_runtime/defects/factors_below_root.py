"""MPI_Dims_create looks for odd factors only below the square root.

What is left over counts as a prime, which the square of an odd prime is not. Fixed by commit ff85c8215.
"""

import math
from collections.abc import Iterator

from mpibed_runtime.core.neighbours import prime_factors
from mpibed_runtime.defects.registry import Defect


def stop_short_of_the_root(number: int) -> Iterator[int]:
    for factor in (2, *range(3, math.ceil(math.sqrt(number)), 2)):
        while number % factor == 0:
            number //= factor
            yield factor
    if number > 1:
        yield number


DEFECT = Defect(
    summary="MPI_Dims_create takes the square of an odd prime for a prime",
    replaces=prime_factors,
    by=stop_short_of_the_root,
    affected=("<4.0.3",),
    issue="https://github.com/open-mpi/ompi/issues/7186",
)
