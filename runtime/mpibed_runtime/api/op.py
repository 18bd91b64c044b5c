"""`MPI.Op`: the predefined operations, and those that a program writes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from mpibed_runtime.api.buffer import buffer
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.exception import call_back
from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.specs import BufferRegion, datatype_in, region
from mpibed_runtime.api.typecodes import DatatypeObject
from mpibed_runtime.core import op as core
from mpibed_runtime.core.errors import ErrorClass, MpiError

MAX_USER_OPS = 32  # as in mpi4py


class PredefinedOpObject(Opaque):
    commutative = True  # Open MPI says so even of REPLACE and NO_OP

    def __init__(self, op: core.PredefinedOp) -> None:
        self.core, self.combine = op, op.function
        self._reductions: dict[DatatypeObject, core.Reduction] = {}

    def on(self, datatype: DatatypeObject) -> core.Reduction:
        """Bind the operation for a collective, where Open MPI allows only predefined datatypes."""
        found = self._reductions.get(datatype)
        if found is None:
            if not self.core.families:
                raise MpiError(ErrorClass.OP, f"{self.name} is for one-sided calls only")
            if datatype.old or not datatype.typemap.name:
                raise MpiError(
                    ErrorClass.OP, f"{self.name} is not defined on derived datatypes; use Op.Create"
                )
            found = self._reductions[datatype] = self.core.on(datatype.typemap)
        return found


class UserOpObject(Opaque):
    def __init__(self, function: Callable[[Any, Any, Datatype | None], Any], commutative: bool) -> None:
        self.function, self.commutative = function, commutative

    def combine(self, x: Any, y: Any) -> Any:
        return self.function(x, y, None)

    def on(self, datatype: DatatypeObject) -> core.Reduction:
        """Bind the function, which sees items as they lie in the program's memory, not packed."""
        typemap, handle = datatype.typemap, Datatype._wrap(datatype)

        def spread(data: memoryview) -> tuple[buffer, BufferRegion]:
            """Unpack items into new memory. Give that memory, and the region that packs it again."""
            count = len(data) // typemap.size
            start, stop = typemap.layout.span(count)
            origin, length = max(-start, 0), count * typemap.extent
            memory = memoryview(bytearray(origin + max(stop, length)))
            items = BufferRegion(memory, origin, count, datatype)
            items.data[:] = data
            items.store()
            return buffer._over(memory[origin : origin + length]), items

        def apply(source: memoryview, target: memoryview) -> None:
            if not target:
                return
            if typemap.dense:
                call_back(self.function, buffer._over(source), buffer._over(target), handle)
                return
            memory, items = spread(target)
            call_back(self.function, spread(source)[0], memory, handle)
            target[:] = items.load()

        return core.Reduction(typemap.size or 1, self.commutative, apply)


_user_ops: set[UserOpObject] = set()


class Op(Handle[PredefinedOpObject | UserOpObject]):
    _error_class = ErrorClass.OP
    _from_integer = False

    @classmethod
    def Create(cls, function: Callable[[Any, Any, Datatype | None], Any], commute: bool = False) -> Self:
        if len(_user_ops) >= MAX_USER_OPS:
            raise RuntimeError(f"a program may hold at most {MAX_USER_OPS} operations; free some")
        target = UserOpObject(function, bool(commute))
        _user_ops.add(target)
        return cls._wrap(target)

    def Free(self) -> None:
        _user_ops.discard(self._release())

    @classmethod
    def fromint(cls, arg: int) -> Op:
        op = cls(super().fromint(arg))
        op._from_integer = True
        return op

    f2py = fromhandle = fromint

    def __call__(self, x: Any, y: Any, /) -> Any:
        if self._target is None:
            raise ValueError("cannot call OP_NULL")
        return self._target.combine(x, y)

    def _reduce_object(self) -> tuple[Any, ...]:
        target = self._object
        assert isinstance(target, UserOpObject)
        # mpi4py refuses this too, because it assumes that C code made such an operation.
        if self._from_integer:
            raise ValueError("cannot pickle an Op that was made from an integer handle")
        return type(self).Create, (target.function, target.commutative)

    def _predefined(self) -> core.PredefinedOp:
        """Give the operation of an accumulate call, which cannot be the program's own."""
        target = self._object
        if not isinstance(target, PredefinedOpObject):
            raise MpiError(ErrorClass.OP, "one-sided calls take only predefined operations")
        return target.core

    def Is_commutative(self) -> bool:
        return self._object.commutative

    def Reduce_local(self, inbuf: Any, inoutbuf: Any) -> None:
        # A wrong datatype also makes its buffer seem too short, so it is reported first.
        check_one_datatype(datatype_in(inbuf), datatype_in(inoutbuf))
        source, target = region(inbuf), region(inoutbuf, True)
        check_alike(source, target)
        self._object.on(target.datatype).apply(source.load(), target.load())
        target.store()

    is_commutative = property(Is_commutative)
    is_predefined = property(lambda self: not isinstance(self._target, UserOpObject))


def check_one_datatype(send: DatatypeObject | None, receive: DatatypeObject | None) -> None:
    if send is not receive:
        raise ValueError("the send and receive buffers of a reduction have different datatypes")


def check_alike(send: BufferRegion, receive: BufferRegion, ratio: int = 1) -> None:
    """Require that the operands of a reduction have one datatype, and `ratio` times the result's items."""
    check_one_datatype(send.datatype, receive.datatype)
    if send.count != receive.count * ratio:
        raise ValueError(
            f"the send buffer has {send.count} items, but the result needs {receive.count * ratio}"
        )


OPS = {"OP_NULL": Op._predefine("OP_NULL")}
for _op in core.OPS.values():
    _name = _op.name.removeprefix("MPI_")
    OPS[_name] = Op._predefine(_name, PredefinedOpObject(_op))
SUM = OPS["SUM"]
