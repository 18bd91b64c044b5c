"""Collective reads in two phases (ompi/mca/fcoll/base/fcoll_base_file_read_all.c).

Every rank tells the aggregator which extents it wants. The aggregator reads them all in the order of the
file, and hands out the data. A large read takes several cycles, so that the aggregator's buffer stays small.
"""

from bisect import bisect_right
from itertools import accumulate, chain, pairwise

from mpibed_runtime.core.collectives import allgathered, packed, rows
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.request import ANY_TAG, wait_all
from mpibed_runtime.io.base.module import Transfer
from mpibed_runtime.io.ompio import fbtl
from mpibed_runtime.io.ompio.fs import OpenFile

_AGGREGATOR = 0
_REQUEST_TAG = 0


def read_all(comm: Communicator, file: OpenFile, transfer: Transfer, cycle_bytes: int) -> int:
    """Give the number of bytes that this rank got."""
    wanted = len(transfer.data)
    sizes, limits = zip(*allgathered(comm, [wanted, cycle_bytes]), strict=True)
    cycles = -(-sum(sizes) // limits[_AGGREGATOR])
    got = 0
    for cycle in range(cycles):
        start, stop = wanted * cycle // cycles, wanted * (cycle + 1) // cycles
        # A rank that has met the end of the file still takes part, but asks for nothing.
        got += _read_cycle(comm, file, transfer.part(start, stop - start if got == start else 0))
    return got


def _read_cycle(comm: Communicator, file: OpenFile, transfer: Transfer) -> int:
    """One message goes to the aggregator, and one comes back, with the error class as its tag."""
    extents = packed(chain.from_iterable(transfer.extents()))
    if comm.rank == _AGGREGATOR:
        return _aggregate(comm, file, extents, transfer.data)
    answer = comm.pml.irecv(transfer.data, _AGGREGATOR, ANY_TAG, comm)
    comm.pml.send(extents, _AGGREGATOR, _REQUEST_TAG, comm)
    answer.wait()
    if answer.tag:
        raise MpiError(ErrorClass(answer.tag), f"it failed on rank {_AGGREGATOR} of {comm.name}")
    return int(answer.size)


def _aggregate(comm: Communicator, file: OpenFile, own_extents: memoryview, buffer: memoryview) -> int:
    pml, others = comm.pml, range(1, comm.size)
    requests = [own_extents, *(memoryview(pml.recv(None, rank, _REQUEST_TAG, comm).data) for rank in others)]
    try:
        answers = _read_for_all(file, requests)
    except MpiError as error:
        wait_all([pml.isend(b"", rank, int(error.error_class), comm) for rank in others])
        raise
    wait_all([pml.isend(answers[rank], rank, int(ErrorClass.SUCCESS), comm) for rank in others])
    got = len(answers[_AGGREGATOR])
    buffer[:got] = answers[_AGGREGATOR]
    return got


def _read_for_all(file: OpenFile, requests: list[memoryview]) -> list[memoryview]:
    """Give each rank's data, up to its first byte that is missing."""
    extents = [[(offset, length) for offset, length in rows(request, 2)] for request in requests]
    bounds = [0, *accumulate(sum(length for _, length in each) for each in extents)]
    buffer = memoryview(bytearray(bounds[-1]))
    answers = [buffer[start:stop] for start, stop in pairwise(bounds)]
    pieces = sorted(fbtl.placed(chain.from_iterable(extents)), key=lambda piece: piece[0])
    with file.descriptor() as descriptor:
        for missing in fbtl.read(descriptor, pieces, buffer):
            rank = bisect_right(bounds, missing) - 1
            answers[rank] = answers[rank][: missing - bounds[rank]]
    return answers
