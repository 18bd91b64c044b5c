"""The functions that the driver can call, and the constants that it knows.

A signature has a letter for each argument: `n` for any number, `p` for any pointer, or one of `HANDLES`.
"""

from mpibed.hunting.programs.elements import NO_OP, PREDEFINED, REDUCTIONS, REPLACE

HANDLES = {
    "T": "MPI_Datatype",
    "C": "MPI_Comm",
    "O": "MPI_Op",
    "W": "MPI_Win",
    "F": "MPI_File",
    "G": "MPI_Group",
    "I": "MPI_Info",
    "R": "MPI_Request",
    "E": "MPI_Errhandler",
}

_COLLECTIVES = {
    "Barrier": "C",
    "Bcast": "pnTnC",
    "Reduce": "ppnTOnC",
    "Reduce_scatter": "pppTOC",
    "Gather Scatter": "pnTpnTnC",
    "Gatherv": "pnTpppTnC",
    "Scatterv": "pppTpnTnC",
    "Allgather Alltoall Neighbor_allgather Neighbor_alltoall": "pnTpnTC",
    "Allgatherv Neighbor_allgatherv": "pnTpppTC",
    "Alltoallv Neighbor_alltoallv": "pppTpppTC",
    "Alltoallw Neighbor_alltoallw": "ppppppppC",
    "Allreduce Scan Exscan Reduce_scatter_block": "ppnTOC",
}
_POINT_TO_POINT = {
    "Send Ssend Bsend Rsend": "pnTnnC",
    "Isend Issend Ibsend Irsend Send_init Ssend_init Bsend_init Rsend_init Recv Irecv Recv_init": "pnTnnCp",
    "Sendrecv Isendrecv": "pnTnnpnTnnCp",
    "Sendrecv_replace Isendrecv_replace": "pnTnnnnCp",
    "Psend_init Precv_init": "pnnTnnCIp",
    "Pready": "nR",
    "Probe": "nnCp",
    "Mprobe": "nnCpp",
    "Mrecv": "pnTpp",
    "Get_count Get_elements": "pTp",
    "Buffer_attach": "pn",
    "Buffer_detach Wait": "pp",
    "Start Request_free": "p",
}
_DATATYPES = {
    "Type_contiguous": "nTp",
    "Type_vector Type_create_hvector": "nnnTp",
    "Type_dup Type_size": "Tp",
    "Type_indexed Type_create_hindexed": "nppTp",
    "Type_create_indexed_block Type_create_hindexed_block": "nnpTp",
    "Type_create_struct": "npppp",
    "Type_create_resized": "Tnnp",
    "Type_create_subarray": "npppnTp",
    "Type_create_darray": "nnnppppnTp",
    "Type_create_f90_real Type_create_f90_complex": "nnp",
    "Type_commit Type_free Op_free": "p",
    "Type_get_extent Type_get_true_extent": "Tpp",
    "Pack": "pnTpnpC",
    "Unpack": "pnppnTC",
    "Pack_external": "ppnTpnp",
    "Unpack_external": "ppnppnT",
    "Pack_external_size": "pnTp",
    "Reduce_local": "ppnTO",
    "Op_create": "pnp",
}
_COMMUNICATORS = {
    "Comm_dup Comm_rank Comm_group": "Cp",
    "Comm_split": "Cnnp",
    "Comm_split_type": "CnnIp",
    "Comm_create": "CGp",
    "Group_incl": "Gnpp",
    "Comm_free Group_free": "p",
    "Intercomm_create": "CnCnnp",
    "Intercomm_merge": "Cnp",
    "Cart_create Graph_create": "Cnppnp",
    "Dist_graph_create_adjacent": "CnppnppInp",
    "Dist_graph_create": "CnppppInp",
}
_ONE_SIDED = {
    "Win_create": "pnnICp",
    "Win_allocate Win_allocate_shared": "nnICpp",
    "Win_create_dynamic": "ICp",
    "Win_attach": "Wpn",
    "Win_detach": "Wp",
    "Win_free": "p",
    "Win_set_errhandler": "WE",
    "Get_address": "pp",
    "Win_fence Win_unlock Win_lock_all Win_flush": "nW",
    "Win_lock": "nnnW",
    "Win_post Win_start": "GnW",
    "Win_unlock_all Win_complete Win_wait": "W",
    "Put Get": "pnTnnnTW",
    "Rput Rget": "pnTnnnTWp",
    "Accumulate": "pnTnnnTOW",
    "Raccumulate": "pnTnnnTOWp",
    "Fetch_and_op": "ppTnnOW",
    "Get_accumulate": "pnTpnTnnnTOW",
    "Rget_accumulate": "pnTpnTnnnTOWp",
    "Compare_and_swap": "pppTnnW",
}
_FILES = {
    "File_open": "CpnIp",
    "File_close": "p",
    "File_set_view": "FnTTpI",
    "File_seek": "Fnn",
    "File_get_size File_get_position": "Fp",
    **{f"File_{verb} File_{verb}_all File_{verb}_ordered": "FpnTp" for verb in ("read", "write")},
    **{f"File_{verb} File_{verb}_all": "FpnTp" for verb in ("iread", "iwrite")},
    **{f"File_{verb}_at File_{verb}_at_all": "FnpnTp" for verb in ("read", "write", "iread", "iwrite")},
    "File_read_all_begin File_write_all_begin": "FpnT",
    "File_read_all_end File_write_all_end": "Fpp",
}
_OF_THE_ORACLE = {
    "allocate": "pnn",
    "adopt": "pn",
    "verify": "p",
    "fill": "pnpnnnn",
    "expect": "pnpnnnnpn",
    "ignore": "pnpnn",
    "same": "nn",
    "use_layout": "pn",
    "poll_until_done": "pp",
}


def nonblocking(function: str) -> str:
    return f"MPI_I{function.removeprefix('MPI_').lower()}"


def _spread(table: dict[str, str]) -> dict[str, str]:
    return {f"MPI_{name}": signature for names, signature in table.items() for name in names.split()}


SIGNATURES = {
    **_OF_THE_ORACLE,
    **_spread(_COLLECTIVES | _POINT_TO_POINT | _DATATYPES | _COMMUNICATORS | _ONE_SIDED | _FILES),
    **{nonblocking(name): f"{signature}p" for name, signature in _spread(_COLLECTIVES).items()},
    **{f"{name}_init": f"{signature}Ip" for name, signature in _spread(_COLLECTIVES).items()},
}

_OF_MPI = """
    COMM_WORLD COMM_SELF INFO_NULL DATATYPE_NULL GROUP_EMPTY ERRORS_RETURN IN_PLACE BOTTOM ROOT PROC_NULL
    ANY_SOURCE ANY_TAG UNDEFINED STATUS_IGNORE UNWEIGHTED COMM_TYPE_SHARED ORDER_C ORDER_FORTRAN
    DISTRIBUTE_BLOCK DISTRIBUTE_CYCLIC DISTRIBUTE_DFLT_DARG LOCK_SHARED LOCK_EXCLUSIVE MODE_NOSUCCEED
    SEEK_SET SEEK_CUR SEEK_END
"""
CREATE = "MPI_MODE_CREATE | MPI_MODE_WRONLY"
READ_AND_DELETE = "MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE"
CONSTANTS = [
    *(f"MPI_{name}" for name in _OF_MPI.split()),
    *(each.name for each in (*REDUCTIONS, REPLACE, NO_OP)),
    *PREDEFINED,
    *("NULL", "combine", '"native"', '"external32"', '"trial.dat"', CREATE, READ_AND_DELETE),
]
