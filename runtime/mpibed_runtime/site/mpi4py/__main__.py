"""`python -m mpi4py`."""

from mpibed_runtime.api.runner import main

main()
