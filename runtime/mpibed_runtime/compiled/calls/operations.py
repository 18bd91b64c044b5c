"""Reduction operations that the program writes."""

from __future__ import annotations

import ctypes

from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.op import Op, UserOpObject
from mpibed_runtime.api.typecodes import DatatypeObject
from mpibed_runtime.compiled.callbacks import Callback
from mpibed_runtime.compiled.kinds import InOut, Out, User_function
from mpibed_runtime.compiled.table import call
from mpibed_runtime.core.datatype import Typemap
from mpibed_runtime.core.memory import address_of
from mpibed_runtime.core.op import Reduction

_ALIGNMENT = 16


class _Spread:
    """Packed items, laid out again as the datatype has them. The program's function gets `address`."""

    def __init__(self, data: memoryview, typemap: Typemap, count: int) -> None:
        start, stop = typemap.layout.span(count)
        # The function may assign whole structs, padding included, so leave room around the data.
        margin = min(abs(typemap.extent), 4096) + _ALIGNMENT
        self.memory = memoryview(bytearray(stop - start + 2 * margin))
        base = address_of(self.memory)
        self.address = (base + margin - start) // _ALIGNMENT * _ALIGNMENT
        self.origin = self.address - base
        typemap.layout.unpack(data, self.memory, self.origin)


class _CompiledOp(UserOpObject):
    def __init__(self, callback: Callback, commutative: bool) -> None:
        self._callback, self.commutative = callback, commutative

    def on(self, datatype: DatatypeObject) -> Reduction:
        typemap, handle = datatype.typemap, self._callback.cell(Datatype._wrap(datatype))

        def combine(source: int, target: int, count: int) -> None:
            length = ctypes.c_int(count)
            self._callback.call(source, target, ctypes.addressof(length), ctypes.addressof(handle))

        def apply(source: memoryview, target: memoryview) -> None:
            if not target:
                return
            count = len(target) // typemap.size
            if typemap.dense:
                combine(address_of(source), address_of(target), count)
                return
            operands, results = _Spread(source, typemap, count), _Spread(target, typemap, count)
            combine(operands.address, results.address, count)
            target[:] = typemap.layout.pack(results.memory, count, results.origin)

        return Reduction(typemap.size or 1, self.commutative, apply)


@call
def Op_create(user_fn: User_function, commute: bool, op: Out[Op]) -> None:
    user_fn.require()
    op.set(Op._wrap(_CompiledOp(user_fn, commute)))


@call
def Op_free(op: InOut[Op]) -> None:
    with op.held() as (held,):
        held.Free()


@call
def Op_commutative(op: Op, commute: Out[bool]) -> None:
    commute.set(op.Is_commutative())
