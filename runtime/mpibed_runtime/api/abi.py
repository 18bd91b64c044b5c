"""The queries of MPI 5's binary interface. Neither series has that, so they answer as mpi4py does there."""

from mpibed_runtime.api.datatype import DATATYPES
from mpibed_runtime.api.info import Info

_OPTIONAL_FORTRAN_TYPES = (
    "logical1 logical2 logical4 logical8 logical16 integer1 integer2 integer4 integer8 integer16 "
    "real2 real4 real8 real16 complex4 complex8 complex16 complex32 double_complex"
)


def Get_abi_version() -> tuple[int, int]:
    return -1, -1


def Get_abi_info() -> Info:
    return Info.Create(_sizes("aint count offset"))


def Get_abi_fortran_info() -> Info:
    supported = {
        f"mpi_{name}_supported": "true" if DATATYPES[name.upper()] else "false"
        for name in _OPTIONAL_FORTRAN_TYPES.split()
    }
    return Info.Create(_sizes("logical integer real double_precision") | supported)


def _sizes(names: str) -> dict[str, str]:
    return {f"mpi_{name}_size": str(DATATYPES[name.upper()].Get_size()) for name in names.split()}
