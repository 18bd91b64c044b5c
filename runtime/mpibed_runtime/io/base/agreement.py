"""Makes the ranks of a file agree on whether a collective call worked."""

from collections.abc import Iterator
from contextlib import contextmanager

from mpibed_runtime.core.collectives import allgathered, packed, zeros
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


def require_same(comm: Communicator, what: str, value: int) -> None:
    values = sorted({each for (each,) in allgathered(comm, [value])})
    if len(values) > 1:
        raise MpiError(ErrorClass.OTHER, f"every rank must give the same {what}, but they gave {values}")


def meet(comm: Communicator) -> None:
    """Wait for every rank. It is no barrier, so a rank that is closing the file instead shows as a hang."""
    comm.coll.allreduce(packed([0]), zeros(1), reduction("MPI_MAX", "MPI_LONG_LONG"))
