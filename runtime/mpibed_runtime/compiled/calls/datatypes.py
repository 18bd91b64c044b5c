"""Datatypes: constructors, queries and packing."""

from __future__ import annotations

from mpibed_runtime.api import external32
from mpibed_runtime.api.comm import Comm
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.specs import region
from mpibed_runtime.compiled.kinds import Aint, Array, Buffer, ConstBuffer, Count, InOut, Out, OutArray
from mpibed_runtime.compiled.memory import SPACE, block, counted
from mpibed_runtime.compiled.pointers import set_each
from mpibed_runtime.compiled.strings import OutText
from mpibed_runtime.compiled.table import call
from mpibed_runtime.core.errors import ErrorClass, MpiError


@call
def Type_contiguous(count: int, oldtype: Datatype, newtype: Out[Datatype]) -> None:
    newtype.set(oldtype.Create_contiguous(count))


@call
def Type_vector(count: int, blocklength: int, stride: int, oldtype: Datatype, newtype: Out[Datatype]) -> None:
    newtype.set(oldtype.Create_vector(count, blocklength, stride))


@call
def Type_create_hvector(
    count: int, blocklength: int, stride: Aint, oldtype: Datatype, newtype: Out[Datatype]
) -> None:
    newtype.set(oldtype.Create_hvector(count, blocklength, stride))


@call
def Type_indexed(
    count: int,
    array_of_blocklengths: Array[int],
    array_of_displacements: Array[int],
    oldtype: Datatype,
    newtype: Out[Datatype],
) -> None:
    lengths = array_of_blocklengths.read(counted(count))
    newtype.set(oldtype.Create_indexed(lengths, array_of_displacements.read(count)))


@call
def Type_create_hindexed(
    count: int,
    array_of_blocklengths: Array[int],
    array_of_displacements: Array[Aint],
    oldtype: Datatype,
    newtype: Out[Datatype],
) -> None:
    lengths = array_of_blocklengths.read(counted(count))
    newtype.set(oldtype.Create_hindexed(lengths, array_of_displacements.read(count)))


@call
def Type_create_indexed_block(
    count: int,
    blocklength: int,
    array_of_displacements: Array[int],
    oldtype: Datatype,
    newtype: Out[Datatype],
) -> None:
    newtype.set(oldtype.Create_indexed_block(blocklength, array_of_displacements.read(counted(count))))


@call
def Type_create_hindexed_block(
    count: int,
    blocklength: int,
    array_of_displacements: Array[Aint],
    oldtype: Datatype,
    newtype: Out[Datatype],
) -> None:
    newtype.set(oldtype.Create_hindexed_block(blocklength, array_of_displacements.read(counted(count))))


@call
def Type_create_struct(
    count: int,
    array_of_blocklengths: Array[int],
    array_of_displacements: Array[Aint],
    array_of_types: Array[Datatype],
    newtype: Out[Datatype],
) -> None:
    lengths, displacements = array_of_blocklengths.read(counted(count)), array_of_displacements.read(count)
    newtype.set(Datatype.Create_struct(lengths, displacements, array_of_types.read(count)))


@call
def Type_create_subarray(
    ndims: int,
    array_of_sizes: Array[int],
    array_of_subsizes: Array[int],
    array_of_starts: Array[int],
    order: int,
    oldtype: Datatype,
    newtype: Out[Datatype],
) -> None:
    sizes, subsizes, starts = (
        each.read(ndims) for each in (array_of_sizes, array_of_subsizes, array_of_starts)
    )
    newtype.set(oldtype.Create_subarray(sizes, subsizes, starts, order))


@call
def Type_create_darray(
    size: int,
    rank: int,
    ndims: int,
    array_of_gsizes: Array[int],
    array_of_distribs: Array[int],
    array_of_dargs: Array[int],
    array_of_psizes: Array[int],
    order: int,
    oldtype: Datatype,
    newtype: Out[Datatype],
) -> None:
    arrays = (array_of_gsizes, array_of_distribs, array_of_dargs, array_of_psizes)
    gsizes, distribs, dargs, psizes = (each.read(ndims) for each in arrays)
    newtype.set(oldtype.Create_darray(size, rank, gsizes, distribs, dargs, psizes, order))


@call
def Type_create_resized(oldtype: Datatype, lb: Aint, extent: Aint, newtype: Out[Datatype]) -> None:
    newtype.set(oldtype.Create_resized(lb, extent))


@call
def Type_dup(oldtype: Datatype, newtype: Out[Datatype]) -> None:
    newtype.set(oldtype.Dup())


@call
def Type_create_f90_integer(r: int, newtype: Out[Datatype]) -> None:
    newtype.set(Datatype.Create_f90_integer(r))


@call
def Type_create_f90_real(p: int, r: int, newtype: Out[Datatype]) -> None:
    newtype.set(Datatype.Create_f90_real(p, r))


@call
def Type_create_f90_complex(p: int, r: int, newtype: Out[Datatype]) -> None:
    newtype.set(Datatype.Create_f90_complex(p, r))


@call
def Type_match_size(typeclass: int, size: int, datatype: Out[Datatype]) -> None:
    datatype.set(Datatype.Match_size(typeclass, size))


@call
def Type_commit(datatype: InOut[Datatype]) -> None:
    datatype.get().Commit()


@call
def Type_free(datatype: InOut[Datatype]) -> None:
    with datatype.held() as (held,):
        held.Free()


@call
def Type_size(datatype: Datatype, size: Out[int]) -> None:
    size.set(datatype.Get_size())


@call
def Type_size_x(datatype: Datatype, size: Out[Count]) -> None:
    size.set(datatype.Get_size())


@call
def Type_get_extent(datatype: Datatype, lb: Out[Aint], extent: Out[Aint]) -> None:
    set_each((lb, extent), datatype.Get_extent())


@call
def Type_get_extent_x(datatype: Datatype, lb: Out[Count], extent: Out[Count]) -> None:
    set_each((lb, extent), datatype.Get_extent())


@call
def Type_get_true_extent(datatype: Datatype, true_lb: Out[Aint], true_extent: Out[Aint]) -> None:
    set_each((true_lb, true_extent), datatype.Get_true_extent())


@call
def Type_get_true_extent_x(datatype: Datatype, true_lb: Out[Count], true_extent: Out[Count]) -> None:
    set_each((true_lb, true_extent), datatype.Get_true_extent())


@call
def Type_get_envelope(
    datatype: Datatype,
    num_integers: Out[int],
    num_addresses: Out[int],
    num_datatypes: Out[int],
    combiner: Out[int],
) -> None:
    integers, addresses, _, datatypes, made_by = datatype.Get_envelope()
    set_each(
        (num_integers, num_addresses, num_datatypes, combiner), (integers, addresses, datatypes, made_by)
    )


@call
def Type_get_contents(
    datatype: Datatype,
    max_integers: int,
    max_addresses: int,
    max_datatypes: int,
    array_of_integers: OutArray[int],
    array_of_addresses: OutArray[Aint],
    array_of_datatypes: OutArray[Datatype],
) -> None:
    integers, addresses, _, datatypes = datatype.Get_contents()
    if len(integers) > max_integers or len(addresses) > max_addresses or len(datatypes) > max_datatypes:
        raise MpiError(ErrorClass.ARG, "an array is shorter than MPI_Type_get_envelope asks")
    array_of_integers.write(integers)
    array_of_addresses.write(addresses)
    array_of_datatypes.write(datatypes)


@call
def Type_get_name(datatype: Datatype, type_name: OutText, resultlen: Out[int]) -> None:
    resultlen.set(type_name.set(datatype.Get_name()))


@call
def Type_set_name(datatype: Datatype, type_name: str) -> None:
    datatype.Set_name(type_name)


def _advance(address: int, size: int, position: InOut[int], nbytes: int) -> memoryview:
    """Give the next bytes of a buffer of packed data, and move its position past them."""
    start = position.get()
    if size < 0 or start < 0 or (nbytes and not address):
        raise MpiError(ErrorClass.ARG, "the buffer of packed data, its size or its position is not valid")
    if start + nbytes > size:
        raise MpiError(ErrorClass.TRUNCATE, f"{nbytes} bytes at position {start} pass a buffer of {size}")
    position.set(start + nbytes)
    return SPACE[address + start : address + start + nbytes]


@call
def Pack(
    inbuf: ConstBuffer,
    incount: int,
    datatype: Datatype,
    outbuf: Buffer,
    outsize: int,
    position: InOut[int],
    comm: Comm,
) -> None:
    packed = region(block(inbuf, incount, datatype)).load()
    _advance(outbuf, outsize, position, len(packed))[:] = packed


@call
def Unpack(
    inbuf: ConstBuffer,
    insize: int,
    position: InOut[int],
    outbuf: Buffer,
    outcount: int,
    datatype: Datatype,
    comm: Comm,
) -> None:
    items = region(block(outbuf, outcount, datatype), writable=True)
    items.data[:] = _advance(inbuf, insize, position, len(items.data))
    items.store()


@call
def Pack_size(incount: int, datatype: Datatype, comm: Comm, size: Out[int]) -> None:
    size.set(datatype.Pack_size(counted(incount), comm))


@call
def Pack_external(
    datarep: str,
    inbuf: ConstBuffer,
    incount: int,
    datatype: Datatype,
    outbuf: Buffer,
    outsize: Aint,
    position: InOut[Aint],
) -> None:
    external32.check_name(datarep)
    packed = external32.encode(region(block(inbuf, incount, datatype)).load(), datatype._typemap, incount)
    _advance(outbuf, outsize, position, len(packed))[:] = packed


@call
def Unpack_external(
    datarep: str,
    inbuf: ConstBuffer,
    insize: Aint,
    position: InOut[Aint],
    outbuf: Buffer,
    outcount: int,
    datatype: Datatype,
) -> None:
    items = region(block(outbuf, outcount, datatype), writable=True)
    packed = _advance(inbuf, insize, position, datatype.Pack_external_size(datarep, outcount))
    items.data[:] = external32.decode(packed, datatype._typemap, outcount)
    items.store()


@call
def Pack_external_size(datarep: str, incount: int, datatype: Datatype, size: Out[Aint]) -> None:
    size.set(datatype.Pack_external_size(datarep, counted(incount)))
