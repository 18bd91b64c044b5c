"""The interface of osc components.

A component is opened and initialised once, then asked for a bid on each window. The winner alone builds a
module, which moves the window's data and keeps its locks. Epochs are checked above it, in `mpi.window`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.core.collectives import allgathered
from mpibed_runtime.core.memory import address_of
from mpibed_runtime.core.request import Request
from mpibed_runtime.osc.base.memory import Access, Exposed, Flavor, WindowRegion

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.core.selection import Offer

# Tags on a window's own communicator.
ASK, REPLY, GRANT, POST, COMPLETE = range(5)

# The kinds of request that a hang report finds a window waiting for.
LOCK_WAIT, POST_WAIT, COMPLETE_WAIT = "lock", "Post", "Complete"


class WindowSpec(NamedTuple):
    """What one rank asks for. `memory` is the program's own, for the flavor CREATE."""

    flavor: Flavor
    size: int = 0
    disp_unit: int = 1
    memory: memoryview | None = None


class OscComponent(ABC):
    def __init__(self, process: Process) -> None:
        self.process = process

    def init(self) -> None:  # noqa: B027 (most have nothing to do)
        """Prepare, at MPI start-up. Raise Declined to be removed for good."""

    @abstractmethod
    def query(self, comm: Communicator, flavor: Flavor) -> Offer:
        """Bid for a window, or raise Declined."""

    @abstractmethod
    def select(self, comm: Communicator, spec: WindowSpec) -> OscModule:
        """Build the window on `comm`, which is its own. This is collective."""


class OscModule(ABC):
    """`memory` is this rank's part of the window, and `regions` describes every rank's."""

    def __init__(self, comm: Communicator, memory: memoryview, disp_unit: int) -> None:
        self.comm = comm
        self.memory = memory
        self.exposed = Exposed()
        own = WindowRegion(address_of(memory), len(memory), disp_unit)
        self.regions = [WindowRegion(*row) for row in allgathered(comm, own)]

    @abstractmethod
    def start(self, rank: int, access: Access, data: memoryview, result: memoryview) -> Request:
        """Begin an access. When the request is done, so is the target, and `result` is filled."""

    @abstractmethod
    def lock(self, rank: int, exclusive: bool) -> None:
        """Block until this rank holds the lock of a target."""

    @abstractmethod
    def unlock(self, rank: int, exclusive: bool) -> None: ...

    def await_lock(self, rank: int, answer: Request) -> None:
        """Wait for a message about the lock of a target, and let a hang report say so."""
        wanted = Request()
        wanted.kind, wanted.comm, wanted.peer = LOCK_WAIT, self.comm, rank
        self.comm.process.progress.wait_until(lambda: answer.done, [wanted])
        answer.check()

    def memory_of(self, rank: int) -> memoryview | None:
        """Give a rank's memory, if this rank can load and store there."""
        return self.memory if rank == self.comm.rank else None

    def sync(self) -> None:
        """Let this rank see what others have done to its memory."""
        self.comm.process.progress.test()

    @abstractmethod
    def free(self) -> None:
        """Release the window, which no rank uses any more."""


def lock_weight(exclusive: bool) -> int:
    """Give what one holder adds to a lock's count: 0 is free, -1 exclusive, and n is n shared holders."""
    return -1 if exclusive else 1


def lock_admits(holders: int, exclusive: bool) -> bool:
    return holders == 0 or (holders > 0 and not exclusive)
