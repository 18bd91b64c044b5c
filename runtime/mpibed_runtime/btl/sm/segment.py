"""The one sparse file that a node's ranks share: a board for each rank, and a ring for each ordered pair.

A part gets its memory when a rank reserves it, by writing to the file. A full /dev/shm is then an error that
can be named, where a store through the mapping would be SIGBUS. One mapping serves all peers, so the number
of descriptors does not grow with them.
"""

from __future__ import annotations

import mmap
import os
from typing import TYPE_CHECKING, NoReturn

from mpibed_runtime.btl.transport import fail_for_lack_of

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process

_CACHE_LINE = 128
_WORD = 8


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


class RingSegment:
    """Ranks are named here by their local rank."""

    def __init__(self, process: Process, name: str) -> None:
        self.ranks = len(process.pmix.local_peers)
        # Long rings keep a double copy busy. With many ranks they would cost too much memory.
        self.ring_size = 512 << 10 if self.ranks == 2 else 128 << 10 if self.ranks <= 8 else 32 << 10
        self.process = process
        self._path = os.path.join(process.pmix.shm_dir, name)
        self._board_size = _round_up((2 * self.ranks + 1) * _WORD, _CACHE_LINE)
        self._rings_start = _round_up(self.ranks * self._board_size, mmap.PAGESIZE)
        size = self._rings_start + self.ranks**2 * self.ring_size
        try:
            self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            os.ftruncate(self._file, size)
            self._memory = memoryview(mmap.mmap(self._file, size))
            os.mkfifo(self.doorbell(process.pmix.local_rank), 0o600)
        except OSError as error:
            self._fail(error)

    def doorbell(self, rank: int) -> str:
        """Give the path of the pipe that wakes a rank."""
        return f"{self._path}.{rank}"

    def board(self, rank: int, reserve: bool = False) -> memoryview:
        return self._part(rank * self._board_size, self._board_size, reserve)

    def ring(self, sender: int, receiver: int, reserve: bool = False) -> memoryview:
        start = self._rings_start + (sender * self.ranks + receiver) * self.ring_size
        return self._part(start, self.ring_size, reserve)

    def close(self) -> None:
        os.close(self._file)

    def _part(self, start: int, size: int, reserve: bool) -> memoryview:
        reserved = 0
        while reserve and reserved < size:
            try:
                reserved += os.pwrite(self._file, bytes(size - reserved), start + reserved)
            except OSError as error:
                self._fail(error)
        return self._memory[start : start + size]

    def _fail(self, error: OSError) -> NoReturn:
        what = f"shared memory in {os.path.dirname(self._path)}"
        fail_for_lack_of(self.process, what, error, "Free some room there (/dev/shm), or run fewer ranks.")
