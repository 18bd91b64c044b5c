"""Dynamic processes: spawning, and connecting groups that share no communicator (ompi/dpm/dpm.c).

The roots of two groups meet at a port, which mpirun keeps. A spawn is a launch, and then such a meeting.
"""

import os
import select
from collections.abc import Callable
from typing import Any

from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.mpi.intercomm import join_groups
from mpibed_runtime.pmix.client import Client
from mpibed_runtime.pmix.wire import write_all

_JOIN_BYTES = 64  # room for the name of a port


def ask(pmix: Client, *request: object) -> Any:
    """Make a request of `launch.dynamic`, and return its reply or raise its error."""
    error_class, value = pmix.request(*request)
    if error_class:
        raise MpiError(ErrorClass[error_class], value)
    return value


def connect(comm: Communicator, root: int, port: str, accepts: bool) -> Communicator:
    """MPI_Comm_accept and MPI_Comm_connect. Only the root's `port` counts."""
    return join_groups(comm, root, lambda ours: ask(comm.process.pmix, "meet", port, accepts, ours))


def spawn(comm: Communicator, root: int, read_programs: Callable[[], list[Any]]) -> Communicator:
    """MPI_Comm_spawn_multiple. The root alone calls `read_programs`, for a list of `SpawnedProgram`."""
    pmix = comm.process.pmix

    def launch(ours: bytes) -> bytes:
        port = ask(pmix, "spawn", read_programs(), os.getcwd())
        theirs: bytes = ask(pmix, "meet", port, True, ours)
        ask(pmix, "close", port)
        return theirs

    return join_groups(comm, root, launch)


def join(comm_self: Communicator, descriptor: int) -> Communicator:
    """MPI_Comm_join. The two ends each open a port, and meet at the one whose name sorts first."""
    pmix = comm_self.process.pmix
    ours = ask(pmix, "open")
    try:
        theirs = _swap_over(descriptor, ours)
        # Under two mpiruns each end calls the other's port, so that both are told why that cannot work.
        accepts = ours < theirs and ours.partition(".")[0] == theirs.partition(".")[0]
        return connect(comm_self, 0, ours if accepts else theirs, accepts)
    finally:
        ask(pmix, "close", ours)


def _swap_over(descriptor: int, port: str) -> str:
    received = b""
    try:
        write_all(descriptor, port.encode().ljust(_JOIN_BYTES))
        readable = select.poll()
        readable.register(descriptor, select.POLLIN)
        while len(received) < _JOIN_BYTES:
            readable.poll()  # the program may have made its socket non-blocking
            if not (more := os.read(descriptor, _JOIN_BYTES - len(received))):
                raise MpiError(ErrorClass.OTHER, "the other end closed the socket before it joined")
            received += more
    except OSError as error:
        raise MpiError(ErrorClass.ARG, f"descriptor {descriptor} is no connected socket: {error}") from None
    return received.decode(errors="replace").rstrip()
