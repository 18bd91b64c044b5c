"""Makes the ranks of a file agree on whether a collective call worked."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mpibed_runtime.core.collectives import allgathered, packed, unpacked, zeros
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.op import reduction


@contextmanager
def all_or_none(comm: Communicator) -> Iterator[None]:
    """Wait until every rank has run the block. If it failed on any, raise on all."""
    try:
        yield
    except MpiError as error:
        allgathered(comm, [error.error_class])
        raise
    for rank, (code,) in enumerate(allgathered(comm, [ErrorClass.SUCCESS])):
        if code:
            raise MpiError(ErrorClass(code), f"it failed on rank {rank} of {comm.name}")


def from_root(comm: Communicator, compute: Callable[[], int]) -> int:
    """Give every rank the number that rank 0 computes, or raise on all."""
    try:
        outcome = packed([ErrorClass.SUCCESS, compute() if comm.rank == 0 else 0])
    except MpiError as error:
        comm.coll.bcast(packed([error.error_class, 0]), 0)
        raise
    comm.coll.bcast(outcome, 0)
    code, value = unpacked(outcome)
    if code:
        raise MpiError(ErrorClass(code), f"it failed on rank 0 of {comm.name}")
    return value


def require_same(comm: Communicator, what: str, value: int) -> None:
    values = sorted({each for (each,) in allgathered(comm, [value])})
    if len(values) > 1:
        raise MpiError(ErrorClass.OTHER, f"every rank must give the same {what}, but they gave {values}")


def meet(comm: Communicator) -> None:
    """Wait for every rank. It is no barrier, so a rank that is closing the file instead shows as a hang."""
    comm.coll.allreduce(packed([0]), zeros(1), reduction("MPI_MAX", "MPI_LONG_LONG"))
