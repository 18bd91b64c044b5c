"""What the tests' MPI programs share. `run_checks` runs a program's `check_*` functions on every rank."""

from array import array
from contextlib import contextmanager

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
left, right = (rank - 1) % size, (rank + 1) % size


def ints(values):
    return array("i", values)


def blank(count):
    return ints([-1] * count)


@contextmanager
def fails(expected):
    """Expect an exception of a Python class, or an `MPI.Exception` of an error class."""
    try:
        yield
    except MPI.Exception as error:
        assert error.Get_error_class() == expected, error
    except Exception as error:
        assert isinstance(expected, type) and isinstance(error, expected), repr(error)
    else:
        raise AssertionError(f"expected {expected}")


def run_checks(namespace):
    checks = [function for name, function in namespace.items() if name.startswith("check_")]
    for check in checks:
        check()
        world.Barrier()
    print(f"rank {rank} passed {len(checks)}")
