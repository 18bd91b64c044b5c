"""osc/sm gives an address only to a rank that asked for memory.

The parts of a shared window are contiguous, so a program may count back from an empty one. Fixed by commit
08da2f5ea.
"""

from collections.abc import Callable

from mpibed_runtime.api.win import base_address
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.mpi.window import Window
from mpibed_runtime.osc.sm import SharedModule


def null_if_empty(address: Callable[[Window], int], window: Window) -> int:
    module = window.module
    return 0 if isinstance(module, SharedModule) and not module.memory else address(window)


DEFECT = Defect(
    summary="osc/sm gives a null base to a rank whose part of a window is empty",
    wraps={base_address: null_if_empty},
    affected=("<4.0.3",),
    issue="https://github.com/open-mpi/ompi/pull/7438",
)
