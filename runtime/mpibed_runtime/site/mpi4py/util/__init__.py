"""mpi4py's utilities.

`dtlib` converts NumPy's dtypes, `pkl5` sends large objects, `pool` runs tasks, and `sync` has locks.
"""

from .. import MPI  # noqa: F401 (importing any of them initializes MPI)
