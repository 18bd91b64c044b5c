"""`python -m mpi4py.run`, which is the same as `python -m mpi4py`."""

from mpibed_runtime.api.runner import main, run_command_line, set_abort_status

__all__ = ["main", "run_command_line", "set_abort_status"]

if __name__ == "__main__":
    main()
