"""Collective reads in two phases (ompi/mca/fcoll/base/fcoll_base_file_read_all.c).

Every rank tells the aggregator which extents it wants. The aggregator reads them all in the order of the
file, and hands out the data. A large read takes several cycles, so that the aggregator's buffer stays small.
"""

from bisect import bisect_right
from itertools import accumulate, chain, pairwise

from mpibed_runtime.core.collectives import NOTHING, allgathered, packed, rows, unpacked, zeros
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.io.base.agreement import all_or_none
from mpibed_runtime.io.base.module import Transfer
from mpibed_runtime.io.ompio import fbtl
from mpibed_runtime.io.ompio.fs import OpenFile

_AGGREGATOR = 0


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
    requests = _gather_extents(comm, transfer)
    with all_or_none(comm):
        answers = _read_for_all(file, requests) if comm.rank == _AGGREGATOR else []
    size = zeros(1)
    comm.coll.scatter(packed(map(len, answers)), size, _AGGREGATOR)
    (got,) = unpacked(size)
    comm.coll.scatterv(answers, transfer.data[:got], _AGGREGATOR)
    return got


def _gather_extents(comm: Communicator, transfer: Transfer) -> list[memoryview]:
    """On the aggregator, give each rank's offsets and lengths."""
    numbers = list(chain.from_iterable(transfer.extents()))
    counts = zeros(comm.size) if comm.rank == _AGGREGATOR else NOTHING
    comm.coll.gather(packed([len(numbers)]), counts, _AGGREGATOR)
    requests = [zeros(count) for (count,) in rows(counts, 1)]
    comm.coll.gatherv(packed(numbers), requests, _AGGREGATOR)
    return requests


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
