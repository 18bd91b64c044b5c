"""The kinds of parameter that the functions of `calls` are annotated with.

Several kinds are one type in Python, and differ only in how C and Fortran declare or pass them. The others
are `int`, `bool`, `str`, the classes of handles, and the classes of `pointers` and `strings`.
"""

from mpibed_runtime.compiled.callbacks import Callback
from mpibed_runtime.compiled.pointers import Pointer, StatusPointer

Aint = Offset = Count = int
Index = int  # a place in an array, which Fortran counts from 1
Address = int  # of memory that MPI hands out
Value = int  # an attribute's value, or a callback's extra state
SmallValue = int  # the same in MPI-1's calls, where Fortran has a default INTEGER
Buffer = ConstBuffer = int  # the address of data
OnlyInC = None  # the `argc` and `argv` of MPI_Init

Out = InOut = Array = OutArray = Pointer
Ranges = Pointer[int]  # of triplets

InStatus = OutStatus = InOutStatus = OutStatuses = StatusPointer
InF77Status = OutF77Status = InF08Status = OutF08Status = StatusPointer

# Each is the standard's type `MPI_<name>`.
User_function = Copy_function = Delete_function = Callback
Comm_copy_attr_function = Type_copy_attr_function = Win_copy_attr_function = Callback
Comm_delete_attr_function = Type_delete_attr_function = Win_delete_attr_function = Callback
Comm_errhandler_function = Win_errhandler_function = Callback
File_errhandler_function = Session_errhandler_function = Callback
Grequest_query_function = Grequest_free_function = Grequest_cancel_function = Callback
Datarep_conversion_function = Datarep_extent_function = Callback
