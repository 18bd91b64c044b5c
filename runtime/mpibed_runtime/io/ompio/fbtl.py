"""Moves bytes between a buffer and stretches of a file (ompi/mca/fbtl/posix).

Reads use data sieving: small pieces that lie close together are read as one block, and then copied out of it.
"""

import os
from collections.abc import Iterable, Iterator

from mpibed_runtime.io.base.view import Extent
from mpibed_runtime.mca.step import step

Piece = tuple[int, int, int]  # an offset in the file, a length, and a place in the buffer

_MAX_GAP = 4096
_MAX_SIEVED = 1 << 20  # no piece of a block is longer, or starts further from the block's start
_MAX_CALL = 1 << 30  # macOS refuses a read or write of 2 GiB


def placed(extents: Iterable[Extent]) -> Iterator[Piece]:
    """Give the extents places in a buffer, one after the other."""
    place = 0
    for offset, length in extents:
        yield offset, length, place
        place += length


def write(descriptor: int, pieces: Iterable[Piece], data: memoryview) -> None:
    for offset, length, place in pieces:
        done = 0
        while done < length:
            stop = min(length, done + _MAX_CALL)
            done += os.pwrite(descriptor, data[place + done : place + stop], offset + done)


def read(descriptor: int, pieces: Iterable[Piece], buffer: memoryview) -> Iterator[int]:
    """Read the pieces. For each that the file cannot fill, yield the place of its first missing byte."""
    for block in _blocks(pieces):
        start, length, place = block[0]
        if len(block) == 1:
            if (got := _fill(descriptor, buffer[place : place + length], start)) < length:
                yield place + got
            continue
        sieve = memoryview(bytearray(end_of_block(block) - start))
        sieve = sieve[: _fill(descriptor, sieve, start)]
        for offset, length, place in block:
            data = sieve[offset - start : offset - start + length]
            buffer[place : place + len(data)] = data
            if len(data) < length:
                yield place + len(data)


@step
def end_of_block(block: list[Piece]) -> int:
    """Give the offset up to which a block is read. Pieces of different ranks may lie inside one another."""
    return max(offset + length for offset, length, _ in block)


def _blocks(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    block: list[Piece] = []
    for piece in pieces:
        if block and not _joins(block, piece):
            yield block
            block = []
        block.append(piece)
    if block:
        yield block


def _joins(block: list[Piece], piece: Piece) -> bool:
    (offset, length, _), (last_offset, last_length, _) = piece, block[-1]
    near = last_offset <= offset <= last_offset + last_length + _MAX_GAP
    return near and max(length, last_length, offset - block[0][0]) <= _MAX_SIEVED


def _fill(descriptor: int, buffer: memoryview, offset: int) -> int:
    done = 0
    while done < len(buffer) and (got := os.preadv(descriptor, [buffer[done:][:_MAX_CALL]], offset + done)):
        done += got
    return done
