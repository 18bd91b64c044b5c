"""The interface of io components (ompi/mca/io/io.h).

A module sees only bytes. `mpi.file` checks the arguments and keeps the view and the individual pointer.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.core.selection import Offer
    from mpibed_runtime.core.subscribers import Hints
    from mpibed_runtime.io.base.view import Extent, View


class Transfer(NamedTuple):
    """Packed data, and the position in a view at which it is read or written."""

    view: View
    position: int
    data: memoryview

    def extents(self) -> Iterator[Extent]:
        return self.view.extents(self.position, len(self.data))

    def part(self, start: int, nbytes: int) -> Transfer:
        return Transfer(self.view, self.position + start, self.data[start : start + nbytes])


class IoModule(ABC):
    """One rank's side of an open file. A collective method that fails does so on every rank."""

    atomic = False

    @abstractmethod
    def close(self) -> None:
        """Collective."""

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def resize(self, size: int) -> None:
        """Collective."""

    @abstractmethod
    def preallocate(self, size: int) -> None:
        """Collective. The file never shrinks."""

    @abstractmethod
    def sync(self) -> None:
        """Collective."""

    @abstractmethod
    def read(self, transfer: Transfer, *, collective: bool) -> int:
        """Give the number of bytes read. The data past the end of the file stays as it was."""

    @abstractmethod
    def write(self, transfer: Transfer, *, collective: bool) -> None: ...

    @abstractmethod
    def advance_shared(self, nbytes: int) -> int:
        """Move the shared pointer on in one atomic step, and give the position that it had."""

    @abstractmethod
    def seek_shared(self, position: int) -> None:
        """Collective. Rank 0's position counts."""


class IoComponent(ABC):
    def __init__(self, process: Process) -> None:
        self.process = process

    @abstractmethod
    def query(self, name: str) -> Offer:
        """Bid for a file, or raise `Declined`."""

    @abstractmethod
    def open(self, comm: Communicator, name: str, amode: int, hints: Hints) -> IoModule:
        """Collective. `comm` is the file's own."""

    @abstractmethod
    def delete(self, name: str) -> None: ...
