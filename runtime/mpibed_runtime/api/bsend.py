"""Buffered sends. A message is copied and sent at once; the attached buffer only limits how much may wait."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mpibed_runtime.api.buffer import BUFFER_AUTOMATIC, export
from mpibed_runtime.api.request import Request
from mpibed_runtime.api.request_objects import Joined
from mpibed_runtime.core import request as core
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.progress import PROGRESS

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

BSEND_OVERHEAD = 128
EAGER_BYTES = 4000  # Open MPI sends this much at once, and needs no buffer for it


class SendBuffer:
    """The buffer of the process, or of one communicator."""

    def __init__(self) -> None:
        self.memory: Any = None
        self._room = 0.0
        self._waiting: set[core.Request] = set()

    def attach(self, memory: Any) -> None:
        if self.memory is not None:
            raise MpiError(ErrorClass.BUFFER, "a buffer is already attached; detach it first")
        automatic = memory is None or memory is BUFFER_AUTOMATIC
        self._room = float("inf") if automatic else len(export(memory, writable=True).view)
        self.memory = BUFFER_AUTOMATIC if automatic else memory

    def detach(self) -> Any:
        if self.memory is None:
            raise MpiError(ErrorClass.BUFFER, "no buffer is attached")
        self.flush().wait()
        memory, self.memory, self._room = self.memory, None, 0
        return memory

    def flush(self) -> core.Request:
        return Joined(list(self._waiting))

    def send(self, data: bytes | memoryview, dest: int, tag: int, comm: Communicator) -> core.Request:
        if dest == core.PROC_NULL:
            return core.COMPLETED
        needed = len(data) + BSEND_OVERHEAD if len(data) > EAGER_BYTES else 0

        def release(request: core.Request) -> None:
            self._waiting.discard(request)
            self._room += needed

        with PROGRESS.lock:
            if needed > self._room:
                PROGRESS.poll()
            if needed > self._room:
                problem = (
                    f"the message needs {needed} bytes, and {self._room:.0f} are free; see Attach_buffer"
                )
                raise MpiError(ErrorClass.BUFFER, problem)
            request = comm.pml.isend(bytes(data), dest, tag, comm)
            self._room -= needed
            self._waiting.add(request)
            request.on_complete(release)
        return core.COMPLETED


PROCESS_BUFFER = SendBuffer()


def Attach_buffer(buf: Any) -> None:
    PROCESS_BUFFER.attach(buf)


def Detach_buffer() -> Any:
    return PROCESS_BUFFER.detach()


def Flush_buffer() -> None:
    PROCESS_BUFFER.flush().wait()


def Iflush_buffer() -> Request:
    return Request._of(PROCESS_BUFFER.flush(), None)
