"""Schedules, and the two ways to run them.

A schedule is a generator that starts some requests, yields them, and goes on once all are done. `run`
waits for them on the caller's stack. A `RunningSchedule` goes on from their callbacks, so a nonblocking
collective advances inside any MPI call. `collective_in` tells a hang report which collective a thread is in.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from types import FrameType
from typing import Any, NamedTuple

from mpibed_runtime.coll.base.component import Module
from mpibed_runtime.coll.base.slots import BLOCKING, ROOTED
from mpibed_runtime.core.collectives import Slots
from mpibed_runtime.core.communicator import FIRST_BLOCKING_TAG, Communicator
from mpibed_runtime.core.errors import MpiError
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import Request
from mpibed_runtime.launch.hangs.activity import FINISHED
from mpibed_runtime.mca.step import step

Schedule = Iterator[Sequence[Request]]
Algorithm = Callable[..., Schedule]

# Each operation has its own tag, so ranks that call different ones hang and do not mix data.
_BLOCKING_TAGS = {operation: FIRST_BLOCKING_TAG - 2 * index for index, operation in enumerate(BLOCKING)}


class Channel:
    """Sends and receives for one collective. On an intercommunicator, `size` is that of the remote group."""

    __slots__ = ("comm", "rank", "size", "tag")

    def __init__(self, comm: Communicator, tag: int) -> None:
        self.comm = comm
        self.tag = tag
        self.rank = comm.rank
        self.size = len(comm.peers)

    @classmethod
    def blocking(cls, comm: Communicator, operation: str) -> "Channel":
        return cls(comm, _BLOCKING_TAGS[operation])

    def send(self, data: memoryview, peer: int) -> Request:
        request: Request = self.comm.pml.isend(data, peer, self.tag, self.comm)
        return request

    def recv(self, buffer: memoryview, peer: int) -> Request:
        request: Request = self.comm.pml.irecv(buffer, peer, self.tag, self.comm)
        return request


class CollectiveCall(NamedTuple):
    """A collective as a hang report names it."""

    operation: str
    comm: Communicator
    root: int | None

    @classmethod
    def of(cls, slot: str, comm: Communicator, arguments: Sequence[Any]) -> "CollectiveCall":
        return cls(slot, comm, arguments[-1] if slot.removeprefix("i") in ROOTED else None)


def run(schedule: Schedule) -> None:
    for requests in schedule:
        for request in requests:
            request.wait()
    # A collective on one rank sends nothing, so count it here, or a loop of them would look like a hang.
    PROGRESS.counts[FINISHED] += 1


class RunningSchedule(Request):
    """A schedule that is under way. `call` says which collective it is."""

    def __init__(self, schedule: Schedule, call: CollectiveCall) -> None:
        self.call = call
        self.kind = call.operation
        self.comm = call.comm
        self._schedule = schedule
        self._waiting: list[Request] = []
        with PROGRESS.lock:
            call.comm.running.add(self)
            self.on_complete(call.comm.running.remove)
            self._advance(self)

    def blockers(self) -> Sequence[Request]:
        return [leaf for request in self._waiting for leaf in request.blockers()]

    def _advance(self, _: Request) -> None:
        try:
            while self._round_is_over():
                self._waiting = list(next(self._schedule))
        except StopIteration:
            self.complete()
        except MpiError as error:
            self.complete(error)

    def _round_is_over(self) -> bool:
        while self._waiting:
            if not self._waiting[-1].done:
                self._waiting[-1].on_complete(self._advance)
                return False
            self._waiting.pop().check()
        return True


def run_blocking(comm: Communicator, operation: str, algorithm: Algorithm, *arguments: object) -> None:
    # `_call_of` reads `comm`, `operation` and `arguments` from this frame by name.
    run(algorithm(Channel.blocking(comm, operation), *arguments))


class ScheduleModule(Module):
    """A module whose slots run algorithms. Both tables use the blocking name: "bcast", not "ibcast"."""

    def __init__(
        self,
        comm: Communicator,
        blocking: Mapping[str, Algorithm] | None = None,
        nonblocking: Mapping[str, Algorithm] | None = None,
    ) -> None:
        super().__init__(comm)
        self._blocking = blocking or {}
        self._nonblocking = nonblocking or {}

    def slots(self) -> Slots:
        comm = self.comm
        slots: Slots = {name: partial(run_blocking, comm, name, how) for name, how in self._blocking.items()}
        for name, how in self._nonblocking.items():
            slots[f"i{name}"] = partial(self.start, f"i{name}", how)
        return slots

    @step
    def start(self, slot: str, algorithm: Algorithm, *arguments: object) -> Request:
        """Start a nonblocking or persistent collective, given the arguments of its slot."""
        comm = self.comm
        return RunningSchedule(
            algorithm(Channel(comm, comm.take_tag()), *arguments), CollectiveCall.of(slot, comm, arguments)
        )


def collective_in(frame: FrameType | None) -> CollectiveCall | None:
    """Give the outermost blocking collective on a stack: HAN's allreduce, not the reduce inside it.

    Reading the stack costs nothing until a wait has gone idle. A nonblocking collective is on no stack, so it
    has `RunningSchedule.call` instead.
    """
    call = None
    while frame:
        call = _call_of(frame) or call
        frame = frame.f_back
    return call


def _call_of(frame: FrameType) -> CollectiveCall | None:
    code = frame.f_code
    if code is run_blocking.__code__:
        return CollectiveCall.of(
            frame.f_locals["operation"], frame.f_locals["comm"], frame.f_locals["arguments"]
        )
    if code.co_name in BLOCKING and isinstance(module := frame.f_locals.get("self"), Module):
        return CollectiveCall(code.co_name, module.comm, frame.f_locals.get("root"))
    return None
