"""mpi4py's utilities: `dtlib` converts NumPy's dtypes, and `pkl5` sends objects of any size."""

from .. import MPI  # noqa: F401 (importing any of them initializes MPI)
