"""MPI-1's calls that the standard has removed. Open MPI's library still has them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

from mpibed_runtime.api.comm import Comm
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.errhandler import Errhandler
from mpibed_runtime.compiled.calls import datatypes, errors
from mpibed_runtime.compiled.kinds import Aint, Comm_errhandler_function, ConstBuffer, Out
from mpibed_runtime.compiled.table import F77, C, define, parameters_of


def removed(function: Callable[..., None], name: str = "") -> Callable[..., None]:
    """Define a call in C, and in Fortran, where its addresses are default integers."""
    name, parameters = name or function.__name__, parameters_of(function)
    define(name, parameters, function, (C,))
    define(name, [(each, kind.replace("Aint", "int")) for each, kind in parameters], function, (F77,))
    return function


for _new in (datatypes.Type_create_hvector, datatypes.Type_create_hindexed, datatypes.Type_create_struct):
    removed(_new, _new.__name__.replace("_create", ""))


@removed
def Address(location: ConstBuffer, address: Out[Aint]) -> None:
    # Fortran's is cut to 32 bits, which leaves the differences between addresses right.
    address.set(ctypes.c_int(location).value if address.fortran else location)


@removed
def Type_extent(datatype: Datatype, extent: Out[Aint]) -> None:
    extent.set(datatype.Get_extent()[1])


@removed
def Type_lb(datatype: Datatype, displacement: Out[Aint]) -> None:
    displacement.set(datatype.Get_extent()[0])


@removed
def Type_ub(datatype: Datatype, displacement: Out[Aint]) -> None:
    displacement.set(sum(datatype.Get_extent()))


@removed
def Errhandler_create(function: Comm_errhandler_function, errhandler: Out[Errhandler]) -> None:
    errors.create_errhandler("Comm", function, errhandler)


@removed
def Errhandler_get(comm: Comm, errhandler: Out[Errhandler]) -> None:
    errors.get_errhandler(comm, errhandler)


@removed
def Errhandler_set(comm: Comm, errhandler: Errhandler) -> None:
    errors.set_errhandler(comm, errhandler)
