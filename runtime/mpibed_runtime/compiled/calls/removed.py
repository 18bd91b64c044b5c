"""MPI-1's calls that the standard has removed. Open MPI still has them in Fortran."""

from __future__ import annotations

import ctypes

from mpibed_runtime.api.comm import Comm
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.errhandler import Errhandler
from mpibed_runtime.compiled.calls import datatypes, errors
from mpibed_runtime.compiled.kinds import Comm_errhandler_function, ConstBuffer, Out
from mpibed_runtime.compiled.table import F77, call_in, define, parameters_of

for _new in (datatypes.Type_create_hvector, datatypes.Type_create_hindexed, datatypes.Type_create_struct):
    _with_int_addresses = [(name, kind.replace("Aint", "int")) for name, kind in parameters_of(_new)]
    define(_new.__name__.replace("_create", ""), _with_int_addresses, _new, (F77,))


@call_in(F77)
def Address(location: ConstBuffer, address: Out[int]) -> None:
    address.set(ctypes.c_int(location).value)  # cut to 32 bits, which leaves differences right


@call_in(F77)
def Type_extent(datatype: Datatype, extent: Out[int]) -> None:
    extent.set(datatype.Get_extent()[1])


@call_in(F77)
def Type_lb(datatype: Datatype, displacement: Out[int]) -> None:
    displacement.set(datatype.Get_extent()[0])


@call_in(F77)
def Type_ub(datatype: Datatype, displacement: Out[int]) -> None:
    displacement.set(sum(datatype.Get_extent()))


@call_in(F77)
def Errhandler_create(function: Comm_errhandler_function, errhandler: Out[Errhandler]) -> None:
    errors.create_errhandler("Comm", function, errhandler)


@call_in(F77)
def Errhandler_get(comm: Comm, errhandler: Out[Errhandler]) -> None:
    errors.get_errhandler(comm, errhandler)


@call_in(F77)
def Errhandler_set(comm: Comm, errhandler: Errhandler) -> None:
    errors.set_errhandler(comm, errhandler)
