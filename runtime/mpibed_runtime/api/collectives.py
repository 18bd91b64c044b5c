"""The collective methods of `MPI.Comm` for buffers: blocking, nonblocking and persistent."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mpibed_runtime.api import collective_plans as plans
from mpibed_runtime.api.collective_plans import CollectivePlan
from mpibed_runtime.api.comm_object import CommBase
from mpibed_runtime.api.request import Prequest, Request
from mpibed_runtime.api.request_objects import PersistentObject
from mpibed_runtime.core import request as core
from mpibed_runtime.core.communicator import Communicator

#: What `Communicator.api_call` holds: the operation, its plan, and the method's arguments by position and
#: by name. It is a plain tuple because every collective makes one, and only defects read it.
ApiCall = tuple[str, CollectivePlan, tuple[Any, ...], dict[str, Any]]


def _load(plan: CollectivePlan) -> None:
    # Written regions are loaded too, since a collective may leave parts of them as they were.
    for each in plan.written:
        each.load()
    for source in plan.read:
        source.load()


def _store(plan: CollectivePlan) -> None:
    for each in plan.written:
        each.store()


def _start(comm: Communicator, slot: Callable[..., core.Request], call: ApiCall) -> core.Request:
    plan = call[1]
    _load(plan)
    comm.api_call = call
    try:
        request = slot(*plan.arguments)
    finally:
        comm.api_call = None
    request.on_complete(lambda _: _store(plan))
    return request


def forms(slot: str) -> tuple[Callable[..., None], Callable[..., Request], Callable[..., Prequest]]:
    """Make, for "bcast", the methods `Bcast`, `Ibcast` and `Bcast_init`."""
    make_plan = getattr(plans, slot)
    parameters = make_plan.__code__.co_argcount - 1

    def blocking(self: CommBase, *args: Any, **kwargs: Any) -> None:
        comm = self._core
        plan = make_plan(comm, *args, **kwargs)
        _load(plan)
        comm.api_call = slot, plan, args, kwargs
        try:
            getattr(comm.coll, slot)(*plan.arguments)
        finally:
            comm.api_call = None
        _store(plan)

    def nonblocking(self: CommBase, *args: Any, **kwargs: Any) -> Request:
        comm = self._core
        call = slot, make_plan(comm, *args, **kwargs), args, kwargs
        return Request._of(_start(comm, getattr(comm.coll, f"i{slot}"), call), self)

    def persistent(self: CommBase, *args: Any, info: object = None, **kwargs: Any) -> Prequest:
        comm = self._core
        # An info may follow the other arguments. No hint applies, so it is dropped.
        call = slot, make_plan(comm, *args[:parameters], **kwargs), args, kwargs
        restart = comm.persistent(getattr(comm.coll, f"{slot}_init"))
        return Prequest._wrap(PersistentObject(lambda: _start(comm, restart, call), self))

    blocking.__name__ = blocking.__qualname__ = slot.capitalize()
    nonblocking.__name__ = nonblocking.__qualname__ = f"I{slot}"
    persistent.__name__ = persistent.__qualname__ = f"{slot.capitalize()}_init"
    return blocking, nonblocking, persistent


class BufferCollectives(CommBase):
    Barrier, Ibarrier, Barrier_init = forms("barrier")
    Bcast, Ibcast, Bcast_init = forms("bcast")
    Gather, Igather, Gather_init = forms("gather")
    Gatherv, Igatherv, Gatherv_init = forms("gatherv")
    Scatter, Iscatter, Scatter_init = forms("scatter")
    Scatterv, Iscatterv, Scatterv_init = forms("scatterv")
    Allgather, Iallgather, Allgather_init = forms("allgather")
    Allgatherv, Iallgatherv, Allgatherv_init = forms("allgatherv")
    Alltoall, Ialltoall, Alltoall_init = forms("alltoall")
    Alltoallv, Ialltoallv, Alltoallv_init = forms("alltoallv")
    Alltoallw, Ialltoallw, Alltoallw_init = forms("alltoallw")
    Reduce, Ireduce, Reduce_init = forms("reduce")
    Allreduce, Iallreduce, Allreduce_init = forms("allreduce")
    Reduce_scatter, Ireduce_scatter, Reduce_scatter_init = forms("reduce_scatter")
    Reduce_scatter_block, Ireduce_scatter_block, Reduce_scatter_block_init = forms("reduce_scatter_block")
