"""mpi4py's utilities."""

from .. import MPI  # noqa: F401 (importing any of them initializes MPI)
