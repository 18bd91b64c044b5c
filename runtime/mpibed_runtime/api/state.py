"""Where this process stands between `MPI_Init` and `MPI_Finalize`, and the ways out of a job."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.mpi.communicators import Communicators


class State:
    build_process: Callable[[], Process]  # from the `main` layer, through the `mpi4py` package
    communicators: Communicators  # once initialized
    initialized = False
    finalized = False
    main_thread = 0
    abort_status = 0  # if set when the program exits, the job is aborted instead of finalized

    @cached_property
    def process(self) -> Process:
        return self.build_process()

    def abort(self, status: int, message: str) -> NoReturn:
        """End the whole job, with `message` as the reason that mpirun shows."""
        self.process.pmix.abort(status, message)

    def refuse_call(self) -> NoReturn:
        """End the job, as Open MPI does when it is called while it is not running."""
        when = "after MPI_FINALIZE" if self.finalized else "before MPI_INIT"
        self.abort(1, f"*** An MPI function was called {when} was invoked, which the standard forbids.")


state = State()
