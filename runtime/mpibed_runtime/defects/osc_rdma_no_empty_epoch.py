"""osc/rdma's MPI_Win_start returns early for an empty group, before it records that an epoch is open.

MPI_Win_complete then finds no epoch to close. Fixed by commit f15dec8256.
"""

from collections.abc import Callable

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mpi.window import Window
from mpibed_runtime.osc.rdma import RdmaModule


def only_with_targets(open_epoch: Callable[..., None], window: Window, targets: list[int]) -> None:
    if targets or not isinstance(window.module, RdmaModule):
        open_epoch(window, targets)


DEFECT = Defect(
    summary="osc/rdma opens no epoch for an empty group, yet MPI_Win_complete demands one",
    wraps={Window.open_access_epoch: only_with_targets},
    affected=(">=4.1.1,<4.1.2rc2",),
    issue="https://github.com/open-mpi/ompi/issues/8677",
)
