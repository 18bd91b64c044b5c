"""`MPI.Datatype`: constructors, queries, decoding and packing, and the predefined datatypes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

from mpibed_runtime.api import external32
from mpibed_runtime.api.arguments import c_int, int_list, integers, one_or_each
from mpibed_runtime.api.attributes import HasAttributes
from mpibed_runtime.api.buffer import export
from mpibed_runtime.api.handle import HasName
from mpibed_runtime.api.specs import BufferRegion
from mpibed_runtime.api.typecodes import BY_CODE, NAMED, DatatypeObject, typestr_of
from mpibed_runtime.core import datatype as core
from mpibed_runtime.core.datatype import constructors as build
from mpibed_runtime.core.datatype.constructors import ORDER_C
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.mca.step import step

# For each combiner, in Open MPI's numbering: its arguments, in the order of MPI_Type_get_contents.
# "#name" is the length of a list, and "@name" goes among the addresses.
COMBINERS = {
    "NAMED": (0, ""),
    "DUP": (1, ""),
    "CONTIGUOUS": (2, "count"),
    "VECTOR": (3, "count blocklength stride"),
    "HVECTOR": (5, "count blocklength @stride"),
    "INDEXED": (6, "#blocklengths blocklengths displacements"),
    "HINDEXED": (8, "#blocklengths blocklengths @displacements"),
    "INDEXED_BLOCK": (9, "#displacements blocklength displacements"),
    "STRUCT": (11, "#blocklengths blocklengths @displacements"),
    "SUBARRAY": (12, "#sizes sizes subsizes starts order"),
    "DARRAY": (13, "size rank #gsizes gsizes distribs dargs psizes order"),
    "F90_REAL": (14, "p r"),
    "F90_COMPLEX": (15, "p r"),
    "F90_INTEGER": (16, "r"),
    "RESIZED": (17, "@lb @extent"),
    "HINDEXED_BLOCK": (18, "#displacements blocklength @displacements"),
    "VALUE_INDEX": (19, ""),
}
_INT_MAX = 2**31 - 1
TYPECLASSES = {"INTEGER": 1, "REAL": 2, "COMPLEX": 3, "LOGICAL": 4}

# Fortran kinds, smallest first: decimal precision, exponent range, and the type that has them.
_F90_KINDS = {
    "F90_INTEGER": [(0, 2, "INTEGER1"), (0, 4, "INTEGER2"), (0, 9, "INTEGER4"), (0, 18, "INTEGER8")],
    "F90_REAL": [(6, 37, "REAL4"), (15, 307, "REAL8"), (18, 4931, "REAL16")],
    "F90_COMPLEX": [(6, 37, "COMPLEX8"), (15, 307, "COMPLEX16"), (18, 4931, "COMPLEX32")],
}


@step
def fortran_kinds(combiner: str) -> list[tuple[int, int, str]]:
    return _F90_KINDS[combiner]


@cache
def _f90_type(combiner: str, precision: int, exponents: int) -> DatatypeObject:
    for most_precision, most_exponents, name in fortran_kinds(combiner):
        if precision <= most_precision and exponents <= most_exponents:
            arguments = {"r": exponents} if combiner == "F90_INTEGER" else {"p": precision, "r": exponents}
            return DatatypeObject(core.PREDEFINED[name], combiner, None, arguments)
    raise MpiError(ErrorClass.ARG, f"no Fortran kind has precision {precision} and range {exponents}")


def _lengths(blocklengths: Any, count: int) -> list[int]:
    return one_or_each(blocklengths, count, "block lengths")


class Datatype(HasAttributes[DatatypeObject], HasName[DatatypeObject]):
    _error_class = ErrorClass.TYPE

    @property
    def _typemap(self) -> core.Typemap:
        return self._object.typemap

    def _derive(self, typemap: core.Typemap, combiner: str, **arguments: Any) -> Self:
        return self._wrap(DatatypeObject(typemap, combiner, self._object, arguments))

    def _blocks(self, lengths: list[int], displacements: list[int], unit: int) -> core.Typemap:
        return build.struct(lengths, [each * unit for each in displacements], [self._typemap] * len(lengths))

    def Dup(self) -> Self:
        new = self._derive(self._typemap, "DUP")
        new._object.committed, new._object.name = self._object.committed, f"Dup {self._object.name}"
        self._copy_attributes(new._object)
        return new

    def Create_contiguous(self, count: int) -> Self:
        count = c_int(count)
        if count > _INT_MAX:  # MPI 3.1 counts are ints, so mpi4py composes the type from two
            blocks, rest = divmod(count, _INT_MAX)
            parts = [self.Create_vector(blocks, _INT_MAX, _INT_MAX), self.Create_contiguous(rest)]
            return self.Create_struct([1, 1], [0, (count - rest) * self._typemap.extent], parts)
        return self._derive(build.contiguous(self._typemap, count), "CONTIGUOUS", count=count)

    def Create_vector(self, count: int, blocklength: int, stride: int) -> Self:
        count, blocklength, stride = map(c_int, (count, blocklength, stride))
        typemap = build.hvector(self._typemap, count, blocklength, stride * self._typemap.extent)
        return self._derive(typemap, "VECTOR", count=count, blocklength=blocklength, stride=stride)

    def Create_hvector(self, count: int, blocklength: int, stride: int) -> Self:
        count, blocklength, stride = map(c_int, (count, blocklength, stride))
        typemap = build.hvector(self._typemap, count, blocklength, stride)
        return self._derive(typemap, "HVECTOR", count=count, blocklength=blocklength, stride=stride)

    def Create_indexed(self, blocklengths: Sequence[int], displacements: Sequence[int]) -> Self:
        lengths, places = _lengths(blocklengths, len(displacements)), int_list(displacements)
        typemap = self._blocks(lengths, places, self._typemap.extent)
        return self._derive(typemap, "INDEXED", blocklengths=lengths, displacements=places)

    def Create_hindexed(self, blocklengths: Sequence[int], displacements: Sequence[int]) -> Self:
        lengths, places = _lengths(blocklengths, len(displacements)), int_list(displacements)
        return self._derive(
            self._blocks(lengths, places, 1), "HINDEXED", blocklengths=lengths, displacements=places
        )

    def Create_indexed_block(self, blocklength: int, displacements: Sequence[int]) -> Self:
        length, places = c_int(blocklength), int_list(displacements)
        typemap = self._blocks([length] * len(places), places, self._typemap.extent)
        return self._derive(typemap, "INDEXED_BLOCK", blocklength=length, displacements=places)

    def Create_hindexed_block(self, blocklength: int, displacements: Sequence[int]) -> Self:
        length, places = c_int(blocklength), int_list(displacements)
        typemap = self._blocks([length] * len(places), places, 1)
        return self._derive(typemap, "HINDEXED_BLOCK", blocklength=length, displacements=places)

    @classmethod
    def Create_struct(
        cls, blocklengths: Sequence[int], displacements: Sequence[int], datatypes: Sequence[Datatype]
    ) -> Self:
        olds = [Datatype._checked(each)._object for each in datatypes]
        lengths = _lengths(blocklengths, len(olds))
        places = integers(displacements, len(olds), "displacements")
        typemap = build.struct(lengths, places, [old.typemap for old in olds])
        arguments = {"blocklengths": lengths, "displacements": places, "datatypes": olds}
        return cls._wrap(DatatypeObject(typemap, "STRUCT", None, arguments))

    def Create_subarray(
        self, sizes: Sequence[int], subsizes: Sequence[int], starts: Sequence[int], order: int = ORDER_C
    ) -> Self:
        lists = {"sizes": sizes, "subsizes": subsizes, "starts": starts}
        arguments: Any = {name: integers(values, len(sizes), name) for name, values in lists.items()}
        arguments["order"] = order
        return self._derive(build.subarray(self._typemap, **arguments), "SUBARRAY", **arguments)

    def Create_darray(
        self,
        size: int,
        rank: int,
        gsizes: Sequence[int],
        distribs: Sequence[int],
        dargs: Sequence[int],
        psizes: Sequence[int],
        order: int = ORDER_C,
    ) -> Self:
        lists = {"gsizes": gsizes, "distribs": distribs, "dargs": dargs, "psizes": psizes}
        arguments: Any = {name: integers(values, len(gsizes), name) for name, values in lists.items()}
        arguments = {"size": c_int(size), "rank": c_int(rank), **arguments, "order": order}
        return self._derive(build.darray(self._typemap, **arguments), "DARRAY", **arguments)

    def Create_resized(self, lb: int, extent: int) -> Self:
        lb, extent = c_int(lb), c_int(extent)
        return self._derive(build.resized(self._typemap, lb, extent), "RESIZED", lb=lb, extent=extent)

    Create_dup = Dup
    Resized = Create_resized

    @classmethod
    def Create_f90_integer(cls, r: int) -> Self:
        return cls._wrap(_f90_type("F90_INTEGER", 0, r))

    @classmethod
    def Create_f90_real(cls, p: int, r: int) -> Self:
        return cls._wrap(_f90_type("F90_REAL", p, r))

    @classmethod
    def Create_f90_complex(cls, p: int, r: int) -> Self:
        return cls._wrap(_f90_type("F90_COMPLEX", p, r))

    @classmethod
    def Match_size(cls, typeclass: int, size: int) -> Self:
        for name, number in TYPECLASSES.items():
            if number == typeclass and f"{name}{size}" in NAMED:
                return cls._wrap(NAMED[f"{name}{size}"])
        raise MpiError(ErrorClass.ARG, f"no datatype of class {typeclass} has {size} bytes")

    @classmethod
    def Get_value_index(cls, value: Datatype, index: Datatype) -> Self:
        members = [value._typemap, index._typemap]
        for named in NAMED.values():
            if [part.datatype for part in named.typemap.parts] == members:
                return cls._wrap(named)
        return cls._wrap(None)

    def Commit(self) -> Self:
        self._object.committed = True
        return self

    def Free(self) -> None:
        self._freeable()
        self._delete_attributes()
        self._release()

    def Get_size(self) -> int:
        return self._typemap.size

    def Get_extent(self) -> tuple[int, int]:
        return self._typemap.lb, self._typemap.extent

    def Get_true_extent(self) -> tuple[int, int]:
        return self._typemap.true_lb, self._typemap.true_ub - self._typemap.true_lb

    def Get_envelope(self) -> tuple[int, int, int, int, int]:
        numbers, addresses, olds = self._contents()
        return len(numbers), len(addresses), 0, len(olds), COMBINERS[self._object.combiner][0]

    def Get_contents(self) -> tuple[list[int], list[int], list[int], list[Datatype]]:
        if self.is_named:
            raise MpiError(ErrorClass.TYPE, "a predefined datatype has no contents")
        numbers, addresses, olds = self._contents()
        return numbers, addresses, [], [Datatype._wrap(old) for old in olds]

    def _contents(self) -> tuple[list[int], list[int], list[DatatypeObject]]:
        target = self._object
        numbers: list[int] = []
        addresses: list[int] = []
        for field in COMBINERS[target.combiner][1].split():
            value = target.arguments[field.lstrip("#@")]
            destination = addresses if field.startswith("@") else numbers
            if field.startswith("#"):
                destination.append(len(value))
            elif isinstance(value, list):
                destination.extend(value)
            else:
                destination.append(value)
        olds = [target.old] if target.old else target.arguments.get("datatypes", [])
        return numbers, addresses, olds

    def decode(self) -> tuple[Datatype, str, dict[str, Any]]:
        """Return the old type, the combiner's name, and the constructor's arguments by name."""
        target = self._object
        if target.combiner == "NAMED":
            return self, "NAMED", {}
        arguments = {
            name: each[:] if isinstance(each, list) else each for name, each in target.arguments.items()
        }
        if "datatypes" in arguments:
            arguments["datatypes"] = [Datatype._wrap(old) for old in arguments["datatypes"]]
        return Datatype._wrap(target.old), target.combiner, arguments

    def _reduce_object(self) -> tuple[Any, ...]:
        return _rebuild, (*self.decode(), self._object.committed)

    def _region(self, memory: Any, writable: bool) -> BufferRegion:
        view, extent = export(memory, writable).view, self._typemap.extent
        return BufferRegion(view, 0, len(view) // extent if extent else 0, self._object)

    def Pack(self, inbuf: Any, outbuf: Any, position: int, comm: object) -> int:
        return _put(self._region(inbuf, False).load(), outbuf, c_int(position))

    def Unpack(self, inbuf: Any, position: int, outbuf: Any, comm: object) -> int:
        items, position = self._region(outbuf, True), c_int(position)
        items.data[:] = _bytes_at(inbuf, False, position, len(items.data))
        items.store()
        return position + len(items.data)

    def Pack_size(self, count: int, comm: object) -> int:
        return c_int(count) * self._typemap.size

    def Pack_external(self, datarep: str, inbuf: Any, outbuf: Any, position: int) -> int:
        external32.check_name(datarep)
        items = self._region(inbuf, False)
        return _put(external32.encode(items.load(), self._typemap, items.count), outbuf, c_int(position))

    def Unpack_external(self, datarep: str, inbuf: Any, position: int, outbuf: Any) -> int:
        items, position = self._region(outbuf, True), c_int(position)
        data = _bytes_at(inbuf, False, position, self.Pack_external_size(datarep, items.count))
        items.data[:] = external32.decode(data, self._typemap, items.count)
        items.store()
        return position + len(data)

    def Pack_external_size(self, datarep: str, count: int) -> int:
        external32.check_name(datarep)
        return external32.size(self._typemap, c_int(count))

    def tocode(self) -> str:
        if self._target is None or not self._typemap.code:
            raise ValueError("only a basic datatype has a type code")
        return self._typemap.code

    @classmethod
    def fromcode(cls, code: str) -> Self:
        if code not in BY_CODE:
            raise ValueError(f"{code!r} is not a type code; choose from {' '.join(BY_CODE)}")
        return cls._wrap(BY_CODE[code])

    @property
    def typechar(self) -> str:
        if self._target is None:
            return ""
        return self._typemap.code or "V"

    @property
    def typestr(self) -> str:
        if self._target is None:
            return ""
        return typestr_of(self._typemap) if self._typemap.code else f"V{self._typemap.extent}"

    size = property(Get_size)
    envelope = property(Get_envelope)
    contents = property(Get_contents)
    lb = property(lambda self: self._typemap.lb)
    ub = property(lambda self: self._typemap.ub)
    extent = property(lambda self: self._typemap.extent)
    true_lb = property(lambda self: self._typemap.true_lb)
    true_ub = property(lambda self: self._typemap.true_ub)
    true_extent = property(lambda self: self.Get_true_extent()[1])
    combiner = property(lambda self: COMBINERS[self._object.combiner][0])
    is_named = property(lambda self: self._object.combiner == "NAMED")
    is_predefined = property(lambda self: not self or self.is_named or self._object.combiner in _F90_KINDS)


def _bytes_at(memory: Any, writable: bool, position: int, nbytes: int) -> memoryview:
    view = export(memory, writable).view
    if not 0 <= position <= len(view) - nbytes:
        raise MpiError(
            ErrorClass.TRUNCATE, f"{nbytes} bytes at position {position} pass a buffer of {len(view)}"
        )
    return view[position : position + nbytes]


def _put(data: bytes | memoryview, memory: Any, position: int) -> int:
    _bytes_at(memory, True, position, len(data))[:] = data
    return position + len(data)


def _rebuild(old: Datatype, combiner: str, arguments: dict[str, Any], committed: bool) -> Datatype:
    new: Datatype = getattr(old, f"Create_{combiner.lower()}")(**arguments)
    return new.Commit() if committed else new


_ALIASES = (
    "INT_INT:2INT TWOINT:2INT C_COMPLEX:C_FLOAT_COMPLEX UNSIGNED_INT:UNSIGNED SIGNED_SHORT:SHORT "
    "SIGNED_INT:INT SIGNED_LONG:LONG SIGNED_LONG_LONG:LONG_LONG BOOL:C_BOOL SINT8_T:INT8_T "
    "SINT16_T:INT16_T SINT32_T:INT32_T SINT64_T:INT64_T F_BOOL:LOGICAL F_INT:INTEGER F_FLOAT:REAL "
    "F_DOUBLE:DOUBLE_PRECISION F_COMPLEX:COMPLEX F_FLOAT_COMPLEX:COMPLEX F_DOUBLE_COMPLEX:DOUBLE_COMPLEX "
    # Optional in the standard, and absent here.
    "BFLOAT16_T:DATATYPE_NULL LOGICAL16:DATATYPE_NULL INTEGER16:DATATYPE_NULL COMPLEX4:DATATYPE_NULL"
)

DATATYPES = {
    name: Datatype._predefine(name, target) for name, target in {"DATATYPE_NULL": None, **NAMED}.items()
}
for _entry in _ALIASES.split():
    _alias, _name = _entry.split(":")
    DATATYPES[_alias] = DATATYPES[_name]
# "2INT" is no Python name, so programs and pickles know that type as TWOINT.
DATATYPES.pop("2INT")._constant_name = "TWOINT"
for _name in ("LB", "UB", "2INTEGER", "2REAL", "2DOUBLE_PRECISION", "2COMPLEX", "2DOUBLE_COMPLEX"):
    del DATATYPES[_name]  # mpi4py lacks these
# Open MPI's Get_name gives these two their other names.
NAMED["LONG_LONG"].name, NAMED["C_FLOAT_COMPLEX"].name = "MPI_LONG_LONG_INT", "MPI_C_COMPLEX"
BYTE = DATATYPES["BYTE"]
