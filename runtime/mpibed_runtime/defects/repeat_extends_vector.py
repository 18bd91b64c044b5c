"""Copies of an evenly spaced type whose extent equals its stride are stored as one longer vector.

That is right for a single value. A resized vector reaches past its extent, so its copies should overlap.
Fixed by commit f09d0118e.
"""

from collections.abc import Callable

from mpibed_runtime.core.datatype import Typemap
from mpibed_runtime.core.datatype.constructors import contiguous
from mpibed_runtime.core.datatype.typemap import Part
from mpibed_runtime.defects.registry import Defect


def raise_the_count(repeat: Callable[..., Typemap], old: Typemap, count: int) -> Typemap:
    new, value, runs = repeat(old, count), old.element, old.layout.runs
    if count < 2 or value is None or len(runs) < 2:
        return new
    if runs != tuple((old.true_lb + index * old.extent, value.size) for index in range(len(runs))):
        return new
    return Typemap([Part(value, old.true_lb, len(runs) * count, old.extent)], (new.lb, new.ub))


DEFECT = Defect(
    summary="copies of a vector that was resized to its stride become one longer vector",
    wraps={contiguous: raise_the_count},
    affected=("<4.0.2",),
    issue="https://github.com/open-mpi/ompi/issues/6899",
)
