"""The API's state for the whole process.

`state` says whether MPI is initialized or finalized, and can end the job. `rc` is `mpi4py.rc`: the settings
that a program makes before it imports `mpi4py.MPI`.
"""

from __future__ import annotations

import _thread
import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from mpibed_runtime.api.comm_object import CommObject
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.mpi.communicators import Communicators

_users_lock = _thread.RLock()


class State:
    build_process: Callable[[], Process]  # the `mpi4py` package sets it, from the `rank` layer above this one
    communicators: Communicators  # while `users` is not 0
    users = 0  # the open sessions, and one for the time between MPI_Init and MPI_Finalize
    parent: CommObject | None = None  # in a spawned job, until it is freed
    initialized = False
    finalized = False
    main_thread = 0
    #: The doorway sets it. It names the C or Fortran function that this thread is in.
    name_of_compiled_call: Callable[[], str | None] | None = None
    abort_status = 0  # if set when the program exits, the job is aborted instead of finalized

    @cached_property
    def process(self) -> Process:
        return self.build_process()

    def retain(self, thread_level: int) -> Communicators:
        """Start MPI, unless it runs already for another user. Starting it is collective over the job."""
        from mpibed_runtime.mpi import startup  # mpirun imports this module, and has no use for that one

        with _users_lock:
            if not self.users:
                self.communicators = startup.initialize(self.process, thread_level)
            else:
                self.process.thread_level = max(self.process.thread_level, thread_level)
            self.users += 1
        return self.communicators

    def release(self) -> None:
        """Undo a `retain`. The last one ends MPI, which a later session may start again."""
        from mpibed_runtime.mpi import startup

        with _users_lock:
            self.users -= 1
            if not self.users:
                startup.finalize(self.process, self.communicators)

    def running(self) -> Communicators:
        """Give the communicators, for a call that needs either MPI_Init or a session."""
        if not self.users:
            self.refuse_call()
        return self.communicators

    def abort(self, status: int, message: str) -> NoReturn:
        """End the whole job, with `message` as the reason that mpirun shows."""
        self.process.pmix.abort(status, message)

    def refuse_call(self) -> NoReturn:
        """End the job, as Open MPI does when it is called while it is not running."""
        when = "after MPI_FINALIZE" if self.finalized else "before MPI_INIT"
        name = self.name_of_compiled_call and self.name_of_compiled_call()
        function = f"The {name}()" if name else "An MPI"
        self.abort(1, f"*** {function} function was called {when} was invoked, which the standard forbids.")


state = State()


MPI4PY_VERSION = "4.1.2"  # the release of mpi4py whose interface the API follows

_WORDS = dict.fromkeys(("1", "yes", "on", "true"), True) | dict.fromkeys(("0", "no", "off", "false"), False)


class Rc:
    initialize: bool | None = True
    threads = True
    thread_level = "multiple"
    finalize: bool | None = None  # None: finalize at exit if the import initialized MPI
    fast_reduce = True
    recv_mprobe = True
    irecv_bufsz = 32768
    errors = "exception"

    def __init__(self, **settings: Any) -> None:
        self(**settings)

    def __call__(self, **settings: Any) -> None:
        for name, value in settings.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in SETTINGS:
            raise TypeError(f"mpi4py.rc has no setting {name!r}; choose from {', '.join(SETTINGS)}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return "<mpi4py.rc>"


SETTINGS = [name for name in vars(Rc) if not name.startswith("_")]
rc = Rc()


def parse_setting(text: str) -> bool | int | str:
    """Read the value of a setting as it is typed in a variable or on a command line."""
    word = text.strip().lower()
    return _WORDS.get(word, int(word) if word.isdecimal() else word)


def read_rc_variables() -> None:
    """Let `MPI4PY_RC_*` override what the program set."""
    for name in SETTINGS:
        if text := os.environ.get(f"MPI4PY_RC_{name.upper()}"):
            setattr(rc, name, parse_setting(text))
