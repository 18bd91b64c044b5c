"""`python -m mpi4py.futures PROGRAM`: rank 0 runs the program, and the others serve all its executors."""

import sys

from mpibed_runtime.api.comm import COMM_WORLD
from mpibed_runtime.api.runner import run_command_line, set_abort_status

from .workers import Workers

USAGE = "usage: python -m mpi4py.futures (SCRIPT | -m MODULE | -c CODE | -) [ARGUMENT...]"


def main() -> None:
    if sys.argv[1:] in ([], ["-m"], ["-c"]):
        raise SystemExit(USAGE)
    if COMM_WORLD.Get_size() > 1:
        Workers.shared = Workers.split_from(COMM_WORLD, 0)
    if COMM_WORLD.Get_rank() == 0:
        try:
            run_command_line()
        except BaseException as error:
            set_abort_status(error)
            raise


if __name__ == "__main__":
    main()
