"""ompio looks for the end of a file in the wrong copy of the filetype.

It takes the number of whole copies for their length in bytes, and walks on from the block before the one
that it found. So it never gets far past the first copy. Fixed by commit 3bb18ec7f.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.io.base.view import View

# ompio's stand-in for a filetype that is one predefined type. Before 4.1.4 it had 4 MiB.
_PLAIN_TILE_BYTES = 6 << 20


def from_the_count_of_tiles(view: View, file_size: int) -> int:
    runs, extent = view._tile.runs, view._tile.extent
    if view.is_empty or extent <= 0:
        return 0
    if runs == ((0, view.unit),) and extent == view.unit:
        runs, extent = ((0, _PLAIN_TILE_BYTES),), _PLAIN_TILE_BYTES
    end = max(file_size - view.displacement, 0)
    starts = [end // extent + offset for offset, _ in runs]
    found = next((index for index, start in enumerate(starts) if start > end), len(runs) - 1)
    start = starts[found - 1] if found else 0
    reach = min(end - start, runs[found][1])
    return start + reach - reach % view.unit


DEFECT = Defect(
    summary="a seek to the end of a file gets no further than one filetype",
    replaces=View.end_of,
    by=from_the_count_of_tiles,
    affected=(">=4.0.2,<4.1.8rc1", ">=5.0.0,<5.0.7rc1"),
    issue="https://github.com/open-mpi/ompi/issues/12952",
)
