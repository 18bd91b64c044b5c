"""The fault-tolerance methods of `MPI.Comm`, in a job that does not tolerate faults.

That is every job that mpirun starts without `--with-ft`: the first rank to fail ends it. So while it runs, no
rank has failed, an agreement is a reduction, and shrinking keeps every rank.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.buffer import export
from mpibed_runtime.api.comm_object import CommBase
from mpibed_runtime.api.group import Group
from mpibed_runtime.api.request import Request
from mpibed_runtime.core.collectives import packed, unpacked, zeros
from mpibed_runtime.core.datatype import PREDEFINED
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import ProcessGroup
from mpibed_runtime.core.op import reduction
from mpibed_runtime.mpi import communicators


class FaultTolerance(CommBase):
    _child: Callable[..., Any]

    def Is_revoked(self) -> bool:
        """Only `Revoke` could make this true, and that is refused."""
        self._check_handle()
        return False

    def Get_failed(self) -> Group:
        self._check_handle()
        return Group._of(ProcessGroup(()))

    def Ack_failed(self, num_to_ack: int | None = None) -> int:
        self._check_handle()
        return 0

    def Agree(self, flag: int) -> int:
        agreed = zeros(1)
        self._core.coll.allreduce(packed([c_int(flag)]), agreed, reduction("MPI_BAND", "MPI_LONG_LONG"))
        return unpacked(agreed)[0]

    def Iagree(self, flag: Any) -> Request:
        memory = export(flag, writable=True).view
        if len(memory) != PREDEFINED["INT"].size:
            raise ValueError(f"the flag must be one C int, not {len(memory)} bytes")
        own, agreed = (memoryview(bytearray(memory)) for _ in range(2))

        def store(_: object) -> None:
            memory[:] = agreed

        return Request._of(
            self._core.coll.iallreduce(own, agreed, reduction("MPI_BAND", "MPI_INT")), self, store
        )

    def Shrink(self) -> Any:
        return self._child(communicators.dup(self._core))

    def Ishrink(self) -> tuple[Any, Request]:
        comm, request = communicators.idup(self._core)
        return self._child(comm), Request._of(request, self)

    def _check_handle(self) -> None:
        if not self:
            raise MpiError(ErrorClass.COMM, "the Comm is null or was freed")
