"""A neighbourhood collective on a grid uses one tag for both directions.

Where an axis has the same rank on both sides, its two messages match in the order of sending, which swaps
them. Fixed by commit 21221eb70.
"""

from mpibed_runtime.coll.algorithms.linear import upward_channel
from mpibed_runtime.coll.base.schedule import Channel
from mpibed_runtime.defects.registry import Defect


def same_as_downward(channel: Channel) -> Channel:
    return channel


DEFECT = Defect(
    summary="a neighbourhood collective uses one tag for both directions of an axis",
    replaces=upward_channel,
    by=same_as_downward,
    affected=("<4.0.3",),
    issue="https://github.com/open-mpi/ompi/pull/7243",
)
