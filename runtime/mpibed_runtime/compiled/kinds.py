"""The kinds of parameter that the functions of `calls` are annotated with.

Several kinds are one type in Python, and differ only in how C and Fortran declare or pass them. The others
are `int`, `bool`, `str`, the classes of handles, and the classes of `pointers` and `strings`.
"""

from typing import TypeAlias

from mpibed_runtime.compiled.callbacks import Callback
from mpibed_runtime.compiled.pointers import Pointer, StatusArray, StatusPointer

Aint = int
Offset = int
Count = int
Index = int  # a place in an array, which Fortran counts from 1
Address = int  # of memory that MPI hands out
Value = int  # an attribute's value, or a callback's extra state
SmallValue = int  # the same in MPI-1's calls, where Fortran has a default INTEGER
Buffer = int  # the address of data
ConstBuffer = int
OnlyInC: TypeAlias = None  # the `argc` and `argv` of MPI_Init

Out = Pointer
InOut = Pointer
Array = Pointer
OutArray = Pointer
Ranges = Pointer[int]  # of triplets

InStatus = StatusPointer
OutStatus = StatusPointer
InOutStatus = StatusPointer
OutStatuses = StatusArray
InF77Status = StatusPointer
OutF77Status = StatusPointer
InF08Status = StatusPointer
OutF08Status = StatusPointer

# Each is the standard's type `MPI_<name>`.
User_function = Callback
Copy_function = Callback
Delete_function = Callback
Comm_copy_attr_function = Callback
Type_copy_attr_function = Callback
Win_copy_attr_function = Callback
Comm_delete_attr_function = Callback
Type_delete_attr_function = Callback
Win_delete_attr_function = Callback
Comm_errhandler_function = Callback
Win_errhandler_function = Callback
File_errhandler_function = Callback
Session_errhandler_function = Callback
Grequest_query_function = Callback
Grequest_free_function = Callback
Grequest_cancel_function = Callback
Datarep_conversion_function = Callback
Datarep_extent_function = Callback
