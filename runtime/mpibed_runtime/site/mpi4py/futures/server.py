"""`python -m mpi4py.futures.server`: what the workers run that an executor spawns."""

from mpibed_runtime.api.comm import COMM_WORLD, Comm

from .tasks import serve


def main() -> None:
    if not (parent := Comm.Get_parent()):
        raise SystemExit("mpi4py.futures.server runs only when an MPIPoolExecutor spawns it")
    serve(parent, COMM_WORLD)


if __name__ == "__main__":
    main()
