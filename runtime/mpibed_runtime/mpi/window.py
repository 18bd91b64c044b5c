"""Windows: their creation, and the epochs in which one-sided calls are allowed.

The selected osc module moves the data and keeps the locks. Fences and post/start/complete/wait are messages
on the window's own communicator, whatever the module.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED, ProcessGroup
from mpibed_runtime.core.info import Info
from mpibed_runtime.core.memory import address_of
from mpibed_runtime.core.request import COMPLETED, Request, test_all, wait_all
from mpibed_runtime.core.subscribers import Hints
from mpibed_runtime.mca.step import step
from mpibed_runtime.mpi import communicators
from mpibed_runtime.osc.base.memory import Access, Flavor
from mpibed_runtime.osc.base.module import COMPLETE, COMPLETE_WAIT, POST, POST_WAIT, WindowSpec
from mpibed_runtime.osc.base.selection import select_osc

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

MODE_NOCHECK, MODE_NOPRECEDE, MODE_NOPUT, MODE_NOSTORE, MODE_NOSUCCEED = 1, 2, 4, 8, 16

#: For hang reports: the locks that this rank holds, each as a window's context and a target.
held_locks: set[tuple[int, int]] = set()


class Window:
    def __init__(self, parent: Communicator, spec: WindowSpec, info: Info) -> None:
        if parent.is_inter:
            raise MpiError(ErrorClass.COMM, "a window needs an intracommunicator")
        if spec.size < 0:
            raise MpiError(ErrorClass.SIZE, f"the size is {spec.size}")
        if spec.disp_unit <= 0:
            raise MpiError(ErrorClass.DISP, f"the displacement unit is {spec.disp_unit}; it must be positive")
        component, name = select_osc(parent, spec.flavor)
        self.flavor = spec.flavor
        self.comm = communicators.dup(parent)
        self.module = component.select(self.comm, spec)
        self.comm.name = name
        self.hints = _hints(self.comm, info)
        self._fenced = False
        self._targets: set[int] | None = None  # between start and complete
        self._completions: list[Request] | None = None  # between post and wait
        self._locks: dict[int, bool | None] = {}  # exclusive or not; None if taken with MODE_NOCHECK
        self._locked_all = False
        self._pending: dict[int, set[Request]] = {}

    def offset(self, rank: int, displacement: int) -> int:
        """Turn a displacement at a target into bytes."""
        if displacement < 0:
            raise MpiError(ErrorClass.DISP, f"the target displacement is {displacement}")
        return displacement * self.module.regions[self._valid(rank)].disp_unit

    def access(self, rank: int, access: Access, data: memoryview, result: memoryview) -> Request:
        """Begin a put, get or atomic operation, which the epoch's next flush completes."""
        if not (rank in self._locks or rank in (self._targets or ()) or self._fenced):
            raise _sync_error(f"no epoch is open on rank {rank}; call Fence, Start or Lock first")
        start, stop = access.span()
        if start == stop:
            return COMPLETED
        size = self.module.regions[rank].size
        if self.flavor is not Flavor.DYNAMIC and (start < 0 or stop > size):
            raise MpiError(ErrorClass.RMA_RANGE, f"bytes {start} to {stop}, but rank {rank} exposes {size}")
        request = self.module.start(rank, access, data, result)
        if request is not COMPLETED:
            pending = self._pending.setdefault(rank, set())
            pending.add(request)

            def forget(done: Request) -> None:
                # A failed access stays, so that the next flush raises its error.
                if not done.error:
                    pending.discard(done)

            request.on_complete(forget)
        return request

    def attach(self, memory: memoryview) -> None:
        self._require_dynamic()
        self.module.exposed.add(address_of(memory), memory)

    def detach(self, memory: memoryview) -> None:
        self._require_dynamic()
        self.module.exposed.remove(address_of(memory))

    def shared_query(self, rank: int | None) -> tuple[memoryview, int]:
        """Give a rank's memory and displacement unit; for None, those of the first rank that has any."""
        regions = self.module.regions
        if rank is None:
            rank = next((rank for rank, region in enumerate(regions) if region.size), 0)
        memory = self.module.memory_of(self._valid(rank))
        if memory is None:
            raise MpiError(ErrorClass.RMA_FLAVOR, "only a window from Allocate_shared has shared memory")
        return memory, regions[rank].disp_unit

    def fence(self, assertion: int) -> None:
        _check_assertion(assertion, MODE_NOSTORE | MODE_NOPUT | MODE_NOPRECEDE | MODE_NOSUCCEED)
        if self._locks or self._targets is not None:
            raise _sync_error("Fence was called inside a Lock or Start epoch")
        self._complete_all()
        self.comm.coll.barrier()
        self._fenced = not assertion & MODE_NOSUCCEED

    def post(self, group: ProcessGroup, assertion: int) -> None:
        _check_assertion(assertion, MODE_NOCHECK | MODE_NOSTORE | MODE_NOPUT)
        if self._completions is not None:
            raise _sync_error("Post was called twice with no Wait")
        origins = self._ranks(group)
        self._completions = [self._expect(origin, COMPLETE, COMPLETE_WAIT) for origin in origins]
        if not assertion & MODE_NOCHECK:
            for origin in origins:
                self.comm.pml.send(b"", origin, POST, self.comm)

    def start(self, group: ProcessGroup, assertion: int) -> None:
        _check_assertion(assertion, MODE_NOCHECK)
        if self._locks or self._targets is not None:
            raise _sync_error("Start was called inside a Lock or Start epoch")
        targets = self._ranks(group)
        if not assertion & MODE_NOCHECK:
            wait_all([self._expect(target, POST, POST_WAIT) for target in targets])
        self.open_access_epoch(targets)

    @step
    def open_access_epoch(self, targets: list[int]) -> None:
        """Allow accesses to these ranks until `complete`. An epoch with no targets is still an epoch."""
        self._targets, self._fenced = set(targets), False

    def complete(self) -> None:
        if self._targets is None:
            raise _sync_error("Complete was called with no Start")
        targets, self._targets = self._targets, None
        self._complete_all()
        for target in targets:
            self.comm.pml.send(b"", target, COMPLETE, self.comm)

    def wait(self, block: bool = True) -> bool:
        """End the exposure epoch once every origin has completed, and say whether it has ended."""
        if self._completions is None:
            raise _sync_error("Wait or Test was called with no Post")
        if block:
            wait_all(self._completions)
        elif not test_all(self._completions):
            return False
        self._completions = None
        return True

    def lock(self, rank: int, exclusive: bool, assertion: int) -> None:
        _check_assertion(assertion, MODE_NOCHECK)
        if self._valid(rank) in self._locks or self._targets is not None:
            raise _sync_error(f"an epoch on rank {rank} is open already")
        if not assertion & MODE_NOCHECK:
            self.module.lock(rank, exclusive)
            held_locks.add((self.comm.context, rank))
        self._locks[rank] = None if assertion & MODE_NOCHECK else exclusive
        self._fenced = False

    def unlock(self, rank: int) -> None:
        if self._locked_all:
            raise _sync_error("Unlock was called after Lock_all; call Unlock_all")
        try:
            self.flush(rank)
        finally:
            exclusive = self._locks.pop(rank, None)
            if exclusive is not None:
                held_locks.discard((self.comm.context, rank))
                self.module.unlock(rank, exclusive)

    def lock_all(self, assertion: int) -> None:
        if self._locks:
            raise _sync_error("Lock_all was called while a lock is held")
        for rank in range(self.comm.size):
            self.lock(rank, False, assertion)
        self._locked_all = True

    def unlock_all(self) -> None:
        if not self._locked_all:
            raise _sync_error("Unlock_all was called with no Lock_all")
        self._locked_all = False
        for rank in range(self.comm.size):
            self.unlock(rank)

    def flush(self, rank: int) -> None:
        if self._valid(rank) not in self._locks:
            raise _sync_error(f"rank {rank} is not locked")
        self._complete(rank)
        self.module.sync()

    def flush_all(self) -> None:
        if not self._locks:
            raise _sync_error("no rank is locked")
        self._complete_all()
        self.module.sync()

    def free(self) -> None:
        self._complete_all()
        self.comm.coll.barrier()
        self.module.free()
        communicators.free(self.comm)

    def _complete(self, rank: int) -> None:
        with self.comm.process.progress.lock:
            pending = self._pending.get(rank, set())
            requests = list(pending)
            wait_all(requests)
            pending.difference_update(requests)
        for request in requests:
            request.check()

    def _complete_all(self) -> None:
        for rank in list(self._pending):
            self._complete(rank)

    def _expect(self, rank: int, tag: int, kind: str) -> Request:
        request: Request = self.comm.pml.irecv(None, rank, tag, self.comm)
        request.kind = kind
        return request

    def _ranks(self, group: ProcessGroup) -> list[int]:
        ranks = [self.comm.group.rank_of(member) for member in group.members]
        if UNDEFINED in ranks:
            raise MpiError(ErrorClass.GROUP, "the group holds a process that is not in the window")
        return ranks

    def _valid(self, rank: int) -> int:
        if not 0 <= rank < self.comm.size:
            raise MpiError(ErrorClass.RANK, f"there is no rank {rank} in a window of {self.comm.size}")
        return rank

    def _require_dynamic(self) -> None:
        if self.flavor is not Flavor.DYNAMIC:
            raise MpiError(ErrorClass.RMA_FLAVOR, "only a window from Create_dynamic takes attached memory")


def _hints(comm: Communicator, info: Info) -> Hints:
    hints = Hints(comm.process.series.info)
    hints.copy(info)
    hints.subscribe("accumulate_ops", "same_op_no_op", str)
    hints.subscribe("accumulate_ordering", "rar,raw,war,waw", str)
    hints.subscribe("no_locks", "false")
    return hints


def _check_assertion(assertion: int, allowed: int) -> None:
    if unknown := assertion & ~allowed:
        raise MpiError(ErrorClass.ASSERT, f"this call does not take the assertion {unknown}")


def _sync_error(detail: str) -> MpiError:
    return MpiError(ErrorClass.RMA_SYNC, detail)
