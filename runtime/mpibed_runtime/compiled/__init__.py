"""The doorway through which C, C++ and Fortran programs reach the runtime.

`calls` has one Python function for each MPI function. Their signatures are the one table from which
`interface` writes `mpi.h`, the Fortran modules and `libmpi`. A stub of that library puts its arguments in an
array and calls `doorway`, which decodes them and runs the function. The functions use `api`, as a Python
program does, so defects, facts and hang reports are the same for both.

The library has the binary interface of Open MPI's C library, and assumes 64-bit addresses.
"""
