"""Conversions between NumPy's dtypes and MPI's datatypes."""

from typing import Any

import numpy

from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.core import datatype as core
from mpibed_runtime.core.datatype.constructors import ORDER_C

__all__ = ["from_numpy_dtype", "to_numpy_dtype"]


def from_numpy_dtype(dtype: Any) -> Datatype:
    """Make a new datatype, for the caller to commit and free."""
    dtype = numpy.dtype(dtype)
    if dtype.hasobject or not dtype.isnative:
        raise ValueError(f"{dtype} holds objects, or is not in this machine's byte order")
    if dtype.names is not None:
        fields = [dtype.fields[name] for name in dtype.names]
        members = [from_numpy_dtype(field[0]) for field in fields]
        struct = Datatype.Create_struct([1] * len(fields), [field[1] for field in fields], members)
        return struct.Create_resized(0, dtype.itemsize)
    if dtype.subdtype:
        item, shape = from_numpy_dtype(dtype.base), dtype.shape
        if len(shape) == 1:
            return item.Create_contiguous(shape[0])
        return item.Create_subarray(shape, shape, [0] * len(shape))
    try:
        basic = Datatype.fromcode("i8" if dtype.kind in "mM" else dtype.char)  # a time is a count of ticks
    except ValueError:
        raise ValueError(f"no MPI datatype matches {dtype}") from None
    length = dtype.itemsize // basic.size  # over 1 for a string
    return basic.Create_contiguous(length) if length > 1 else basic.Dup()


def to_numpy_dtype(datatype: Datatype) -> Any:
    """Give the dtype with a datatype's layout, or raise ValueError if NumPy has none."""
    if not datatype:
        raise ValueError("the null datatype has no dtype")
    old, combiner, arguments = datatype.decode()
    if datatype.is_predefined:
        return _predefined(datatype._typemap)
    if combiner == "STRUCT":
        items = zip(map(to_numpy_dtype, arguments["datatypes"]), arguments["blocklengths"], strict=True)
        formats = [item if length == 1 else (item, (length,)) for item, length in items]
        # Members may lie beyond the extent: after a gap at the start, or after a resized member.
        return _record(formats, arguments["displacements"], max(datatype.extent, datatype.true_ub))
    item = to_numpy_dtype(old)
    match combiner:
        case "DUP":
            return item
        case "CONTIGUOUS":
            return numpy.dtype((item, (arguments["count"],)))
        case "SUBARRAY" if list(arguments["sizes"]) == list(arguments["subsizes"]):
            step = 1 if arguments["order"] == ORDER_C else -1
            return numpy.dtype((item, tuple(arguments["sizes"][::step])))
        case "RESIZED" if datatype.lb == 0 and old.decode()[1] == "STRUCT":
            fields = [item.fields[name] for name in item.names]
            return _record([field[0] for field in fields], [field[1] for field in fields], datatype.ub)
        case "VECTOR" | "HVECTOR" | "INDEXED" | "HINDEXED" | "INDEXED_BLOCK" | "HINDEXED_BLOCK":
            displacement_unit = 1 if combiner.startswith("H") else item.itemsize  # H means "in bytes"
            return _blocks(item, displacement_unit, arguments, datatype.ub)
    raise ValueError(f"NumPy has no dtype for this {combiner} datatype")


def _predefined(typemap: core.Typemap) -> Any:
    if typemap.family == "pair":
        return numpy.dtype(",".join(part.datatype.code for part in typemap.parts), align=True)
    return numpy.dtype("U1" if typemap.code == "w" else typemap.code)


def _blocks(item: Any, unit: int, arguments: dict[str, Any], itemsize: int) -> Any:
    if "stride" in arguments:
        starts = [index * arguments["stride"] for index in range(arguments["count"])]
    else:
        starts = arguments["displacements"]
    lengths = arguments.get("blocklengths") or [arguments.get("blocklength")] * len(starts)
    return _record([(item, (length,)) for length in lengths], [start * unit for start in starts], itemsize)


def _record(formats: list[Any], offsets: list[int], itemsize: int) -> Any:
    names = [f"f{index}" for index in range(len(formats))]
    layout: Any = {"names": names, "formats": formats, "offsets": offsets, "itemsize": itemsize}
    aligned = all(at % numpy.dtype(each).alignment == 0 for each, at in zip(formats, offsets, strict=True))
    whole = all(itemsize % numpy.dtype(each).alignment == 0 for each in formats)
    return numpy.dtype(layout, align=aligned and whole)
