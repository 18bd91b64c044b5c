"""Lists of integers as the bytes of a message, for what the library itself exchanges."""

from array import array
from collections.abc import Iterable, Iterator, Sequence

from mpibed_runtime.core.communicator import Communicator

_BYTES = 8


def packed(numbers: Iterable[int]) -> memoryview:
    return memoryview(array("q", numbers)).cast("B")


def zeros(count: int) -> memoryview:
    """Make room to receive so many integers."""
    return memoryview(bytearray(_BYTES * count))


def unpacked(data: memoryview) -> list[int]:
    return data.cast("q").tolist()


def rows(table: memoryview, width: int) -> Iterator[tuple[int, ...]]:
    return zip(*[iter(unpacked(table))] * width, strict=True)


def allgathered(comm: Communicator, numbers: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Give each peer's numbers, in rank order."""
    table = zeros(len(numbers) * len(comm.peers))
    comm.coll.allgather(packed(numbers), table)
    return rows(table, len(numbers))
