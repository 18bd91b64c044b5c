"""The object behind communicator handles, and the checks of ranks and tags."""

from __future__ import annotations

import _thread
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.bsend import PROCESS_BUFFER, SendBuffer
from mpibed_runtime.api.handle import Handle, Opaque
from mpibed_runtime.api.partitioned import Channels
from mpibed_runtime.api.state import state
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.request import ANY_SOURCE, ANY_TAG, PROC_NULL

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

MAX_TAG = 2**31 - 1


class CommObject(Opaque):
    #: A duplicate for the messages of object reductions, made on first use.
    private: Communicator | None = None

    def __init__(self) -> None:
        self.own_buffer = SendBuffer()
        self.locks: dict[Hashable, _thread.LockType] = defaultdict(_thread.allocate_lock)

    @cached_property
    def core(self) -> Communicator:
        """The communicator. Assigning it hides this method, so reading it costs no check.

        The method runs only for world and self, before MPI_Init or after MPI_Finalize.
        """
        state.refuse_call()

    @cached_property
    def channels(self) -> Channels:
        return Channels(self.core)

    @property
    def send_buffer(self) -> SendBuffer:
        return PROCESS_BUFFER if self.own_buffer.memory is None else self.own_buffer


class CommBase(Handle[CommObject]):
    """What the parts of `MPI.Comm` share."""

    _error_class = ErrorClass.COMM

    @property
    def _core(self) -> Communicator:
        # Reading `_target` first saves a call. `_object` is reached only to raise for a null handle.
        return (self._target or self._object).core

    def _to(self, dest: int, tag: int) -> tuple[int, int, Communicator]:
        """Check the envelope of a send, and return it as the pml's arguments."""
        comm = (self._target or self._object).core
        if type(dest) is not int or type(tag) is not int:
            dest, tag = c_int(dest), c_int(tag)
        if not 0 <= dest < len(comm.peers) and dest != PROC_NULL:
            raise _no_such_rank(dest, comm)
        if not 0 <= tag <= MAX_TAG:
            raise _no_such_tag(tag)
        return dest, tag, comm

    def _from(self, source: int, tag: int) -> tuple[int, int, Communicator]:
        """Check the envelope of a receive or probe, and return it as the pml's arguments."""
        comm = (self._target or self._object).core
        if type(source) is not int or type(tag) is not int:
            source, tag = c_int(source), c_int(tag)
        if not 0 <= source < len(comm.peers) and source not in (ANY_SOURCE, PROC_NULL):
            raise _no_such_rank(source, comm)
        if not ANY_TAG <= tag <= MAX_TAG:
            raise _no_such_tag(tag)
        return source, tag, comm


def _no_such_rank(rank: int, comm: Communicator) -> MpiError:
    return MpiError(ErrorClass.RANK, f"rank {rank} is outside 0..{len(comm.peers) - 1}")


def _no_such_tag(tag: int) -> MpiError:
    return MpiError(ErrorClass.TAG, f"tag {tag} is outside 0..{MAX_TAG}")
