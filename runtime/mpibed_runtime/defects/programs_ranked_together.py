"""Ranking walked over the nodes once, for all programs together. Fixed by PRRTE commit 1a52660b62."""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps.placement import Placement
from mpibed_runtime.launch.rmaps.ranking import ranking_passes


def one_pass(placement: Placement) -> list[range]:
    return [range(len(placement.programs))]


DEFECT = Defect(
    summary="Processes are ranked by their places alone, so that programs share a block of ranks",
    issue="https://github.com/openpmix/prrte/pull/2123",
    affected=(">=5.0.0,<5.0.8",),
    replaces=ranking_passes,
    by=one_pass,
)
