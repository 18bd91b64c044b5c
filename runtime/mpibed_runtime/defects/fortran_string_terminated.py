"""A string is copied to Fortran by a function that always leaves room for a zero byte at the end.

Blanks overwrite that byte only if the text is shorter than the variable. Fixed by commits 147548988 and
cc72cc7d9.
"""

from mpibed_runtime.compiled.strings import fortran_string
from mpibed_runtime.defects.registry import Defect


def with_terminator(data: bytes, length: int) -> bytes:
    copied = (data[: length - 1] + b"\0")[:length]
    return copied[: len(data)].ljust(length)


DEFECT = Defect(
    summary="a text that fills a Fortran string ends in a zero byte",
    replaces=fortran_string,
    by=with_terminator,
    affected=(">=5.0.0,<5.0.9rc1",),
    issue="https://github.com/open-mpi/ompi/pull/13382",
)
