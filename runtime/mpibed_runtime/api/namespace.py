"""`NAMES`: everything that `mpi4py.MPI` exports. `MODULE` becomes that module once it is imported."""

from __future__ import annotations

from types import FunctionType, ModuleType
from typing import Any

from mpibed_runtime.api import (
    abi,
    attributes,
    bsend,
    buffer,
    comm,
    datatype,
    dynamic,
    environment,
    errhandler,
    exception,
    file,
    group,
    handle,
    info,
    message,
    op,
    pickling,
    request,
    session,
    status,
    topology,
    typecodes,
    unmodelled,
    win,
)
from mpibed_runtime.core import collectives, process
from mpibed_runtime.core import group as core_group
from mpibed_runtime.core import request as core_request
from mpibed_runtime.core.datatype import constructors
from mpibed_runtime.core.errors import ErrorClass
from mpibed_runtime.mpi.split import SplitType

_EXPORTS: dict[ModuleType, str] = {
    abi: "Get_abi_version Get_abi_info Get_abi_fortran_info",
    attributes: "KEYVAL_INVALID TAG_UB IO WTIME_IS_GLOBAL APPNUM LASTUSEDCODE UNIVERSE_SIZE",
    bsend: "BSEND_OVERHEAD Attach_buffer Detach_buffer Flush_buffer Iflush_buffer",
    buffer: "buffer BottomType InPlaceType BufferAutomaticType BOTTOM IN_PLACE BUFFER_AUTOMATIC Alloc_mem "
    "Free_mem Get_address Aint_add Aint_diff",
    collectives: "ROOT",
    comm: "Comm Intracomm Intercomm COMM_NULL COMM_SELF COMM_WORLD CART GRAPH DIST_GRAPH "
    "UNWEIGHTED WEIGHTS_EMPTY",
    constructors: "ORDER_C ORDER_FORTRAN DISTRIBUTE_BLOCK DISTRIBUTE_CYCLIC DISTRIBUTE_NONE "
    "DISTRIBUTE_DFLT_DARG",
    core_group: "UNDEFINED IDENT CONGRUENT SIMILAR UNEQUAL",
    core_request: "ANY_SOURCE ANY_TAG PROC_NULL",
    datatype: "Datatype",
    dynamic: "Open_port Close_port Publish_name Unpublish_name Lookup_name",
    environment: "VERSION SUBVERSION Init Init_thread Finalize Is_initialized Is_finalized Query_thread "
    "Is_thread_main Get_version Get_library_version get_vendor Get_processor_name Wtime Wtick Pcontrol",
    errhandler: "Errhandler ERRHANDLER_NULL ERRORS_RETURN ERRORS_ABORT ERRORS_ARE_FATAL",
    exception: "Get_error_class Get_error_string Add_error_class Add_error_code Add_error_string "
    "Remove_error_class Remove_error_code Remove_error_string",
    file: " ".join(file.__all__),
    group: "Group GROUP_NULL GROUP_EMPTY",
    handle: "MAX_OBJECT_NAME",
    info: "Info INFO_NULL INFO_ENV MAX_INFO_KEY MAX_INFO_VAL",
    message: "Message MESSAGE_NULL MESSAGE_NO_PROC",
    op: "Op",
    pickling: "Pickle pickle",
    process: "THREAD_SINGLE THREAD_FUNNELED THREAD_SERIALIZED THREAD_MULTIPLE",
    request: "Request Prequest Grequest REQUEST_NULL",
    session: "Session SESSION_NULL",
    status: "Status F_SOURCE F_TAG F_ERROR F_STATUS_SIZE",
    topology: "Topocomm Cartcomm Graphcomm Distgraphcomm Compute_dims",
    win: " ".join(win.__all__),
}


def _public(value: Any) -> Any:
    return handle.guard_function(value) if isinstance(value, FunctionType) else value


NAMES: dict[str, Any] = {
    **{name: _public(getattr(module, name)) for module, names in _EXPORTS.items() for name in names.split()},
    **{each.symbol.removeprefix("MPI_"): int(each) for each in ErrorClass},
    **{f"COMBINER_{name}": number for name, (number, _) in datatype.COMBINERS.items()},
    **{f"TYPECLASS_{name}": number for name, number in datatype.TYPECLASSES.items()},
    **{f"COMM_TYPE_{name}": int(SplitType[name]) for name in ("SHARED", "HW_GUIDED", "HW_UNGUIDED")},
    **datatype.DATATYPES,
    **op.OPS,
    "Exception": exception.MpiException,
    "memory": buffer.buffer,
    "ORDER_F": constructors.ORDER_FORTRAN,
    "COMM_TYPE_RESOURCE_GUIDED": core_group.UNDEFINED,  # MPI 4.1, which neither series has
    "MAX_PROCESSOR_NAME": 256,
    "MAX_ERROR_STRING": 256,
    "MAX_LIBRARY_VERSION_STRING": 256,
    "MAX_PORT_NAME": 1024,
    "MAX_DATAREP_STRING": 128,
    "MAX_PSET_NAME_LEN": 512,
    "MAX_STRINGTAG_LEN": 1024,
    # Private in mpi4py, yet widely used.
    "_typedict": {code: target.constant for code, target in typecodes.BY_CODE.items()},
    "_typealign": lambda each: each._typemap.alignment if each._typemap.name else None,
    "_comm_lock_table": lambda communicator: communicator._object.locks,
}
unmodelled.add_refusals(NAMES)

# The daemon fills it. A forked rank that did so would copy every page that holds one of these objects.
MODULE = ModuleType("mpi4py.MPI")
vars(MODULE).update(NAMES)
