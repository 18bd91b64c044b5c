"""The rankfile mapper got each program's nodes as the other mappers do, without those at their max_slots.

Once an earlier program has filled a node, every `+nN` after it means a later node, or none. Fixed by PRRTE
commit 00bbb69533.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.options import Program
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.errors import REFUSED
from mpibed_runtime.launch.rmaps.placement import JobNode, Placement
from mpibed_runtime.launch.rmaps.prrte.mapping import rankfile_nodes


def nodes_with_room(placement: Placement, program: Program) -> list[JobNode]:
    nodes = [node for node in placement.nodes_for(program) if not node.at_max_slots]
    if not nodes:
        raise errors.no_nodes(program, REFUSED)
    return nodes


DEFECT = Defect(
    summary="Full nodes leave the list that a rankfile's relative hosts count through",
    issue="https://github.com/open-mpi/ompi/issues/12446",
    affected=(">=5.0.0,<5.0.6",),
    replaces=rankfile_nodes,
    by=nodes_with_room,
)
