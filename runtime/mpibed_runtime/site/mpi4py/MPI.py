"""The Message Passing Interface. Importing it initializes MPI, unless `mpi4py.rc` says otherwise."""

from mpibed_runtime.api import environment as _environment
from mpibed_runtime.api import namespace as _namespace

globals().update(_namespace.NAMES)
_environment.on_import()
