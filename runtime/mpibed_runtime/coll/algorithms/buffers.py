"""What the algorithms do to buffers within one rank."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

from mpibed_runtime.core.errors import ErrorClass, MpiError


def scratch(size: int) -> memoryview:
    return memoryview(bytearray(size))


def copied(*parts: memoryview) -> memoryview:
    return memoryview(bytearray().join(parts))


def in_place(send: memoryview, recv: memoryview) -> bool:
    """Say whether writing to `recv` may change `send`."""
    return send.obj is recv.obj


def deliver(data: memoryview, buffer: memoryview) -> None:
    """Do what a message from this rank to itself would do. The two may overlap."""
    if data is buffer:
        return
    if len(data) > len(buffer):
        raise MpiError(ErrorClass.TRUNCATE, f"{len(data)} bytes do not fit into {len(buffer)}")
    buffer[: len(data)] = data


def cut(buffer: memoryview, sizes: Iterable[int]) -> list[memoryview]:
    return [buffer[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def blocks(buffer: memoryview, count: int) -> list[memoryview]:
    """Cut a buffer into `count` blocks of one size."""
    return cut(buffer, [len(buffer) // (count or 1)] * count)


def shares(buffer: memoryview, count: int, itemsize: int) -> list[memoryview]:
    """Cut a buffer into `count` runs of whole items, as evenly as possible."""
    each, extra = divmod(len(buffer) // itemsize, count)
    lengths = [each + 1] * extra + [each] * (count - extra)
    return cut(buffer, [length * itemsize for length in lengths])


def segments(size: int, segment_size: int, itemsize: int = 1) -> list[slice]:
    """Cut `size` bytes into one or more runs of whole items. A segment size of 0 means no cutting."""
    if not 0 < segment_size < size:
        return [slice(0, size)]
    stride = max(segment_size // itemsize, 1) * itemsize
    return [slice(start, start + stride) for start in range(0, size, stride)]
