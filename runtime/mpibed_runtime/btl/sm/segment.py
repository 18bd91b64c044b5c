"""The one sparse file that a node's ranks share: a board for each rank, and a ring for each ordered pair.

A rank reserves a part by writing to the file before it uses the mapping. If /dev/shm is full, that write
fails with an error, whereas a store through the mapping would raise SIGBUS. One mapping serves all peers, so
the number of descriptors does not grow with them.
"""

from __future__ import annotations

import mmap
import os
from typing import TYPE_CHECKING, NoReturn

from mpibed_runtime.btl.transport import fail_for_lack_of
from mpibed_runtime.core.memory import round_up

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process

_CACHE_LINE = 128
_WORD = 8


def _ring_size(ranks: int) -> int:
    """A long ring lets sender and receiver copy at the same time. Many long rings cost too much memory."""
    if ranks == 2:
        return 512 * 1024
    return 128 * 1024 if ranks <= 8 else 32 * 1024


class RingSegment:
    """Ranks are named here by their local rank."""

    def __init__(self, process: Process, name: str) -> None:
        self.ranks = len(process.pmix.local_peers)
        self.ring_size = _ring_size(self.ranks)
        self.process = process
        self._path = os.path.join(process.pmix.shm_dir, name)
        # A board has a head and a credit for each rank, and one flag that says whether its owner sleeps.
        self._board_size = round_up((2 * self.ranks + 1) * _WORD, _CACHE_LINE)
        self._rings_start = round_up(self.ranks * self._board_size, mmap.PAGESIZE)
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
