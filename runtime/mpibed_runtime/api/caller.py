"""The arguments of a collective as its caller gave them, for defects in coll.

A slot gets packed bytes, in which counts, datatypes, IN_PLACE and BOTTOM no longer show. Some of Open MPI's
bugs turn on exactly those. A defect that runs inside a slot gets them back from `caller_arguments(comm)`.
The record is built only on request, so a collective with no defect does not pay for it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from mpibed_runtime.api.buffer import BOTTOM, IN_PLACE
from mpibed_runtime.coll.base.slots import NEIGHBOURHOOD, ROOTED

if TYPE_CHECKING:
    from mpibed_runtime.api.collectives import ApiCall
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.datatype import Typemap


class BufferArgument(NamedTuple):
    """The send or the receive side of a call.

    `counts` and `datatypes` have one entry for each peer in a v or w collective, and otherwise one, for a
    single block. Both are empty if the side is in place, or means nothing on this rank: mpi4py passes a
    count of 0 for such a side, whatever the program gave.
    """

    counts: tuple[int, ...] = ()
    datatypes: tuple[Typemap, ...] = ()
    in_place: bool = False
    at_bottom: bool = False

    @property
    def nbytes(self) -> int:
        """The packed size that the counts and datatypes describe."""
        return sum(count * datatype.size for count, datatype in zip(self.counts, self.datatypes, strict=True))


class CallerArguments(NamedTuple):
    """`operation` is the name of the blocking slot, for a nonblocking or persistent call too."""

    operation: str
    send: BufferArgument
    recv: BufferArgument


def caller_arguments(comm: Communicator) -> CallerArguments | None:
    """Describe the program's call whose slot is running on `comm`.

    A nonblocking collective has a record only while it is being started. There is none for a collective
    on objects, on a component's own communicator, or in the creation of a communicator. A slot that calls
    another on the same communicator leaves the record as it is; `operation` tells the two apart.
    """
    call: ApiCall | None = comm.api_call
    if call is None:
        return None
    operation, plan, args, kwargs = call
    parameters = ("buf",) if operation == "bcast" else ("sendbuf", "recvbuf")
    given = dict(zip(parameters, args, strict=False)) | kwargs
    is_root = operation in ROOTED and plan.arguments[-1] == comm.rank
    in_place_side = None if comm.is_inter else _side_that_may_be_in_place(operation, is_root)
    send = _describe(given.get(parameters[0]), plan.read, in_place_side == "send")
    recv = _describe(given.get(parameters[-1]), plan.written, in_place_side == "recv")
    return CallerArguments(operation, send, recv)


def _side_that_may_be_in_place(operation: str, is_root: bool) -> str | None:
    if operation in ("barrier", "bcast", *NEIGHBOURHOOD) or (operation in ROOTED and not is_root):
        return None
    return "recv" if operation in ("scatter", "scatterv") else "send"


def _describe(spec: Any, regions: Sequence[Any], may_be_in_place: bool) -> BufferArgument:
    memory = spec[0] if isinstance(spec, list | tuple) and spec else spec
    if may_be_in_place and (memory is IN_PLACE or spec is None):
        return BufferArgument(in_place=True)
    if not regions:
        return BufferArgument()
    return BufferArgument(
        counts=tuple(region.count // (region.blocks or 1) for region in regions),
        datatypes=tuple(region.datatype.typemap for region in regions),
        at_bottom=memory is BOTTOM,
    )
