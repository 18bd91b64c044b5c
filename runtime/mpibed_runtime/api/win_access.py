"""The calls of `MPI.Win` that reach into a target's memory: puts, gets and atomic operations."""

from __future__ import annotations

import operator
from typing import Any

from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.op import OPS, SUM, Op
from mpibed_runtime.api.request import Request
from mpibed_runtime.api.specs import BufferRegion, region
from mpibed_runtime.api.typecodes import datatype_named
from mpibed_runtime.core import request as core
from mpibed_runtime.core.collectives import NOTHING
from mpibed_runtime.core.datatype import Typemap
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.launch.hangs.activity import FINISHED
from mpibed_runtime.mpi.window import Window
from mpibed_runtime.osc.base.memory import Access

_REPLACE, _NO_OP = OPS["REPLACE"], OPS["NO_OP"]


class WinObject(Opaque):
    def __init__(self, window: Window) -> None:
        self.window = window


class OneSided(Handle[WinObject]):
    @property
    def _window(self) -> Window:
        return self._object.window

    def Put(self, origin: Any, target_rank: int, target: Any = None) -> None:
        self._put(origin, target_rank, target)

    def Rput(self, origin: Any, target_rank: int, target: Any = None) -> Request:
        return self._request(self._put(origin, target_rank, target))

    def Get(self, origin: Any, target_rank: int, target: Any = None) -> None:
        self._get(origin, target_rank, target)

    def Rget(self, origin: Any, target_rank: int, target: Any = None) -> Request:
        return self._request(self._get(origin, target_rank, target))

    def Accumulate(self, origin: Any, target_rank: int, target: Any = None, op: Op = SUM) -> None:
        self._accumulate(origin, target_rank, target, op)

    def Raccumulate(self, origin: Any, target_rank: int, target: Any = None, op: Op = SUM) -> Request:
        return self._request(self._accumulate(origin, target_rank, target, op))

    def Get_accumulate(
        self, origin: Any, result: Any, target_rank: int, target: Any = None, op: Op = SUM
    ) -> None:
        self._get_accumulate(origin, result, target_rank, target, op)

    def Rget_accumulate(
        self, origin: Any, result: Any, target_rank: int, target: Any = None, op: Op = SUM
    ) -> Request:
        return self._request(self._get_accumulate(origin, result, target_rank, target, op))

    def Fetch_and_op(
        self, origin: Any, result: Any, target_rank: int, target_disp: int = 0, op: Op = SUM
    ) -> None:
        if target_rank != core.PROC_NULL:
            fetched = region(result, writable=True)
            sent = None if origin is None and op == _NO_OP else region(origin)
            _require_one_item(fetched, sent or fetched)
            self._start(target_rank, c_int(target_disp), op, sent, fetched, atomic=True)

    def Compare_and_swap(
        self, origin: Any, compare: Any, result: Any, target_rank: int, target_disp: int = 0
    ) -> None:
        if target_rank != core.PROC_NULL:
            sent, expected, fetched = region(origin), region(compare), region(result, writable=True)
            _require_one_item(sent, expected, fetched)
            self._start(
                target_rank, c_int(target_disp), _REPLACE, sent, fetched, True, bytes(expected.load())
            )

    def _request(self, access: core.Request) -> Request:
        # Waiting for a request that is done makes no progress. Make some here, because a program may repeat
        # Rget and Wait until it sees a peer's access, which this rank has to serve.
        if access.done:
            self._window.module.sync()
        return Request._of(access, self)

    def _put(self, origin: Any, rank: int, target: Any) -> core.Request:
        if rank == core.PROC_NULL:
            return core.COMPLETED
        return self._start(rank, target, _REPLACE, region(origin), None)

    def _get(self, origin: Any, rank: int, target: Any) -> core.Request:
        if rank == core.PROC_NULL:
            return core.COMPLETED
        return self._start(rank, target, _NO_OP, None, region(origin, writable=True))

    def _accumulate(self, origin: Any, rank: int, target: Any, op: Op) -> core.Request:
        if rank == core.PROC_NULL:
            return core.COMPLETED
        if op == _NO_OP:
            raise MpiError(ErrorClass.OP, "NO_OP is only for calls that fetch")
        return self._start(rank, target, op, region(origin), None, atomic=True)

    def _get_accumulate(self, origin: Any, result: Any, rank: int, target: Any, op: Op) -> core.Request:
        if rank == core.PROC_NULL:
            return core.COMPLETED
        sent = None if op == _NO_OP else region(origin)
        return self._start(rank, target, op, sent, region(result, writable=True), atomic=True)

    def _start(
        self,
        rank: int,
        target: Any,
        op: Op,
        sent: BufferRegion | None,
        fetched: BufferRegion | None,
        atomic: bool = False,
        compare: bytes | None = None,
    ) -> core.Request:
        # An access in shared memory sends nothing. Count it, or a loop of them would look like a hang.
        PROGRESS.counts[FINISHED] += 1
        like = sent or fetched
        assert like is not None
        displacement, count, typemap = _target_spec(target, like)
        operation, element = Op._checked(op)._predefined(), "MPI_BYTE"
        if operation.families and typemap.size:
            operation.on(typemap)  # raises now if the operation is not defined on this datatype
            assert typemap.element is not None
            element = typemap.element.name
            if sent and sent.data and sent.datatype.typemap.element is not typemap.element:
                raise MpiError(ErrorClass.ARG, f"the origin is not made of {element}, as the target is")
        nbytes = count * typemap.size
        if (sent and len(sent.data) > nbytes) or (fetched and len(fetched.data) < nbytes):
            raise MpiError(
                ErrorClass.TRUNCATE, f"the target's {nbytes} bytes do not match the origin's buffer"
            )
        window, rank = self._window, c_int(rank)
        offset = window.offset(rank, displacement)
        access = Access(
            offset, count, typemap.layout, operation.name, bool(fetched), atomic, element, compare
        )
        request = window.access(
            rank, access, sent.load() if sent else NOTHING, fetched.data if fetched else NOTHING
        )
        if fetched:

            def store(done: core.Request) -> None:
                if not done.error:
                    fetched.store(nbytes)

            request.on_complete(store)
        return request


def _target_spec(target: Any, like: BufferRegion) -> tuple[int, int, Typemap]:
    """Resolve `displacement` or `(displacement, count, datatype)`; what is left out is as at the origin."""
    if target is None or hasattr(target, "__index__"):
        target = (target or 0,)
    if not isinstance(target, list | tuple) or len(target) > 3:
        raise ValueError("a target is a displacement, or (displacement, count, datatype)")
    displacement = target[0] if target else 0
    count = target[1] if len(target) > 1 else like.count
    datatype = datatype_named(target[2]) if len(target) == 3 else like.datatype
    if datatype is None:
        raise MpiError(ErrorClass.TYPE, "the target's datatype is null or was freed")
    if count < 0:
        raise MpiError(ErrorClass.COUNT, f"the target's count is {count}")
    return operator.index(displacement), operator.index(count), datatype.usable()


def _require_one_item(first: BufferRegion, *others: BufferRegion) -> None:
    if any(other.datatype is not first.datatype for other in others):
        raise ValueError("the buffers of an atomic operation have different datatypes")
    if any(each.count != 1 for each in (first, *others)):
        raise ValueError("each buffer of an atomic operation must hold exactly one item")
