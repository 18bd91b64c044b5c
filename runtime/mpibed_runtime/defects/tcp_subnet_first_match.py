"""btl/tcp turns a CIDR block into the name of the first interface that lies in it, and looks no further.

That holds for btl_tcp_if_include and btl_tcp_if_exclude alike. Fixed by commit c4f047d62e.
"""

from collections.abc import Callable, Sequence

from mpibed_runtime.btl.tcp.addresses import Interface
from mpibed_runtime.btl.tcp.interfaces import in_block
from mpibed_runtime.defects.registry import Defect


def first_match(
    find: Callable[..., list[Interface]], block: str, known: Sequence[Interface]
) -> list[Interface]:
    return find(block, known)[:1]


DEFECT = Defect(
    summary="a CIDR block in btl_tcp_if_include or btl_tcp_if_exclude stands for one interface only",
    wraps={in_block: first_match},
    affected=("<4.1.3rc1",),
    issue="https://github.com/open-mpi/ompi/pull/9681",
)
