"""The Message Passing Interface. Importing it initializes MPI, unless `mpi4py.rc` says otherwise."""

import sys

from mpibed_runtime.api.environment import on_import
from mpibed_runtime.api.namespace import MODULE

# Hand the import a module that has its names already, with this one's `__spec__`, `__file__` and the like.
vars(MODULE).update({name: value for name, value in globals().items() if name.startswith("__")})
sys.modules[__name__] = MODULE
on_import()
