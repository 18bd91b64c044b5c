"""The kinds of handle, and the predefined handles of each.

In C a predefined handle is the address of a symbol, named and sized as in Open MPI's library. In Fortran it
is its place in its kind's list.
"""

from __future__ import annotations

from typing import NamedTuple

#: Every other handle is an odd number from here on, the same in both languages. No symbol's address is odd.
FIRST_DYNAMIC = 1001


class HandleKind(NamedTuple):
    name: str  # of the type in C, less `MPI_`, and of the class in `api`
    struct: str  # the type points to `struct ompi_<struct>_t`
    symbol_bytes: int
    predefined: list[str]

    @property
    def null(self) -> str:
        return f"{self.name.upper()}_NULL"


_DATATYPES = """DATATYPE_NULL BYTE PACKED CHARACTER LOGICAL LOGICAL1 LOGICAL2 LOGICAL4 LOGICAL8 INTEGER
    INTEGER1 INTEGER2 INTEGER4 INTEGER8 REAL REAL4 REAL8 REAL16 DOUBLE_PRECISION COMPLEX COMPLEX8 COMPLEX16
    COMPLEX32 DOUBLE_COMPLEX 2REAL 2DOUBLE_PRECISION 2INTEGER 2COMPLEX 2DOUBLE_COMPLEX WCHAR CHAR
    UNSIGNED_CHAR SIGNED_CHAR SHORT UNSIGNED_SHORT INT UNSIGNED LONG UNSIGNED_LONG LONG_LONG
    UNSIGNED_LONG_LONG FLOAT DOUBLE LONG_DOUBLE FLOAT_INT DOUBLE_INT LONG_DOUBLE_INT LONG_INT 2INT SHORT_INT
    CXX_BOOL CXX_FLOAT_COMPLEX CXX_DOUBLE_COMPLEX CXX_LONG_DOUBLE_COMPLEX INT8_T UINT8_T INT16_T UINT16_T
    INT32_T UINT32_T INT64_T UINT64_T AINT OFFSET COUNT C_BOOL C_FLOAT_COMPLEX C_DOUBLE_COMPLEX
    C_LONG_DOUBLE_COMPLEX LB UB"""
_OPS = "OP_NULL MAX MIN SUM PROD LAND BAND LOR BOR LXOR BXOR MAXLOC MINLOC REPLACE NO_OP"
_ERRHANDLERS = "ERRHANDLER_NULL ERRORS_ARE_FATAL ERRORS_RETURN ERRORS_ABORT"

HANDLE_KINDS = {
    name: HandleKind(name, struct, size, predefined.split())
    for name, struct, size, predefined in (
        ("Comm", "communicator", 512, "COMM_WORLD COMM_SELF COMM_NULL"),
        ("Datatype", "datatype", 512, _DATATYPES),
        ("Errhandler", "errhandler", 1024, _ERRHANDLERS),
        ("File", "file", 1536, "FILE_NULL"),
        ("Group", "group", 256, "GROUP_NULL GROUP_EMPTY"),
        ("Info", "info", 256, "INFO_NULL INFO_ENV"),
        ("Message", "message", 256, "MESSAGE_NULL MESSAGE_NO_PROC"),
        ("Op", "op", 2048, _OPS),
        ("Request", "request", 256, "REQUEST_NULL"),
        ("Session", "instance", 512, "SESSION_NULL"),
        ("Win", "win", 512, "WIN_NULL"),
    )
}

#: The kinds of parameter that take only some communicators. Any other one is an error.
COMM_CLASSES = ("Intracomm", "Intercomm", "Topocomm", "Cartcomm", "Graphcomm", "Distgraphcomm")

SYNONYMS = {"LONG_LONG_INT": "LONG_LONG", "C_COMPLEX": "C_FLOAT_COMPLEX", "CXX_COMPLEX": "CXX_FLOAT_COMPLEX"}

_ODD_SYMBOLS = {
    "COMPLEX": "cplex",
    "DOUBLE_COMPLEX": "dblcplex",
    "DOUBLE_PRECISION": "dblprec",
    "2COMPLEX": "2cplex",
    "2DOUBLE_COMPLEX": "2dblcplex",
    "2DOUBLE_PRECISION": "2dblprec",
    "LONG_DOUBLE_INT": "longdbl_int",
    "LONG_LONG": "long_long_int",
    "CXX_FLOAT_COMPLEX": "cxx_cplex",
    "CXX_DOUBLE_COMPLEX": "cxx_dblcplex",
    "CXX_LONG_DOUBLE_COMPLEX": "cxx_ldblcplex",
    "SESSION_NULL": "instance_null",
}

#: Fortran's special arguments are variables, known by their addresses. C has these pointers for them.
SENTINELS = {
    "BOTTOM": 0,
    "IN_PLACE": 1,
    "UNWEIGHTED": 2,
    "WEIGHTS_EMPTY": 3,
    "STATUS_IGNORE": 0,
    "STATUSES_IGNORE": 0,
    "ERRCODES_IGNORE": 0,
    "ARGV_NULL": 0,
    "ARGVS_NULL": 0,
}


def symbol_of(kind: HandleKind, name: str) -> str:
    if kind.name in ("Request", "Message"):
        return f"ompi_{name.lower()}"
    if kind.name == "Op" and name != kind.null:
        return f"ompi_mpi_op_{name.lower()}"
    return f"ompi_mpi_{_ODD_SYMBOLS.get(name, name.lower())}"


def common_block(sentinel: str) -> str:
    """Name the COMMON block of a sentinel of mpif.h and `mpi`. Its symbol has an underscore more."""
    return f"mpi_fortran_{sentinel.lower()}"


def f08_symbol(sentinel: str) -> str:
    return f"mpi_f08_{sentinel.lower()}"
