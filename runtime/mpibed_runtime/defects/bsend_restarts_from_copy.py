"""A persistent buffered send that is started again reads from its copy in the attached buffer.

pml/ob1 had pointed the request at that copy, and only rewinds it. A message that goes eagerly has no such
copy. Fixed by commit 78bfdae69.
"""

from collections.abc import Callable
from functools import cache

from mpibed_runtime.api.bsend import EAGER_BYTES
from mpibed_runtime.api.p2p import Data, loader_for_starts
from mpibed_runtime.api.specs import BufferRegion
from mpibed_runtime.defects.registry import Defect

Load = Callable[[], Data]


def from_first_copy(loader: Callable[..., Load], mode: str, items: BufferRegion) -> Load:
    load = loader(mode, items)
    if mode == "_buffered" and len(items.data) > EAGER_BYTES:
        return cache(lambda: bytes(load()))
    return load


DEFECT = Defect(
    summary="a persistent buffered send is restarted from its first copy of the data",
    wraps={loader_for_starts: from_first_copy},
    affected=("<5.0.11rc1",),
    issue="https://github.com/open-mpi/ompi/pull/14210",
)
