"""fbtl/posix reads a block up to the end of its last piece, though an earlier piece may end later.

That happens in a collective read, when one rank's piece lies inside another's. Fixed by commit 6891cee622.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.io.ompio.fbtl import Piece, end_of_block


def end_of_last_piece(block: list[Piece]) -> int:
    offset, length, _ = block[-1]
    return offset + length


DEFECT = Defect(
    summary="data sieving stops at the piece that starts last, and so cuts a longer one short",
    replaces=end_of_block,
    by=end_of_last_piece,
    affected=(">=4.1.0,<4.1.5rc1",),
    issue="https://github.com/open-mpi/ompi/issues/10546",
)
