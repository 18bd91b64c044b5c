"""`python -m mpi4py`."""

from mpibed_runtime.api.runner import main

if __name__ == "__main__":
    main()
