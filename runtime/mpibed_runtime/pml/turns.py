"""Tells the ranks of a seeded job when all of them are at rest, and whose turn it then is to choose.

Each rank has a record in one file, which works across nodes because they all run on one machine. A rank is
at rest only while it sleeps in the progress loop, and it says that it stirs before it handles anything. So if
two readings in a row are alike, all ranks are at rest, and every fragment sent has been received, then
nothing can happen until some rank makes a choice.
"""

import os
from random import Random
from struct import Struct
from typing import NamedTuple

_RECORD = Struct("<5q")
_STIRRING, _RESTING, _CHOOSING = range(3)


class _Record(NamedTuple):
    state: int
    version: int  # tells a rank that has stirred and is at rest again from one that never stirred
    sent: int
    received: int
    turns: int  # that it has had


class Turns:
    def __init__(self, path: str, rank: int, size: int, seed: str) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._rank = rank
        self._size = size
        self._seed = seed
        self._own = _Record(_STIRRING, 0, 0, 0, 0)
        #: The turns of all ranks together, at the last reading.
        self.taken = 0

    def rest(self, sent: int, received: int, *, choosing: bool) -> None:
        self._write(state=_CHOOSING if choosing else _RESTING, sent=sent, received=received)

    def stir(self, *, chose: bool) -> None:
        self._write(state=_STIRRING, turns=self._own.turns + chose)

    def is_mine(self) -> bool:
        data = self._read()
        records = list(map(_Record._make, _RECORD.iter_unpack(data)))
        self.taken = sum(record.turns for record in records)
        if any(record.state == _STIRRING for record in records):
            return False
        if sum(record.sent - record.received for record in records) or self._read() != data:
            return False
        choosing = [rank for rank, record in enumerate(records) if record.state == _CHOOSING]
        return bool(choosing) and Random(f"{self._seed}/turn {self.taken}").choice(choosing) == self._rank

    def close(self) -> None:
        os.close(self._file)

    def _read(self) -> bytes:
        """A rank that has not written yet reads as zeros, and so as stirring."""
        length = self._size * _RECORD.size
        return os.pread(self._file, length, 0).ljust(length, b"\0")

    def _write(self, **changes: int) -> None:
        self._own = self._own._replace(version=self._own.version + 1, **changes)
        os.pwrite(self._file, _RECORD.pack(*self._own), self._rank * _RECORD.size)
