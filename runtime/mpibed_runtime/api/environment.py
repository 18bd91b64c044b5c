"""Starting and ending MPI, and what a program may ask about the library and the machine."""

from __future__ import annotations

import _thread
import atexit
import os
import time
import warnings

from mpibed_runtime.api import pickling
from mpibed_runtime.api.bsend import PROCESS_BUFFER
from mpibed_runtime.api.comm import COMM_SELF, COMM_WORLD
from mpibed_runtime.api.errhandler import RC_HANDLERS, initial_handler
from mpibed_runtime.api.state import Rc, rc, read_rc_variables, state
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.process import THREAD_LEVELS, THREAD_MULTIPLE, THREAD_SINGLE, Process
from mpibed_runtime.mca.step import step
from mpibed_runtime.mpi import startup
from mpibed_runtime.series import series_of

VERSION, SUBVERSION = 3, 1  # of the standard, as both series report it
VENDOR = "mpibed"


def on_import() -> None:
    """Do what `mpi4py.rc` asks of `import mpi4py.MPI`."""
    read_rc_variables()
    pickling.read_environment()
    for name, choices in (("thread_level", THREAD_LEVELS), ("errors", tuple(RC_HANDLERS))):
        if (value := getattr(rc, name)) not in choices:
            warnings.warn(
                f"mpi4py.rc.{name} is {value!r}; choose from {', '.join(choices)}", RuntimeWarning, 2
            )
            setattr(rc, name, getattr(Rc, name))
    initialize = rc.initialize in (True, None)
    finalize = initialize if rc.finalize is None else rc.finalize
    atexit.register(_on_exit, os.getpid(), finalize)
    if initialize and rc.threads:
        Init_thread(THREAD_LEVELS.index(rc.thread_level))
    elif initialize:
        Init()


def _on_exit(rank_pid: int, finalize: bool) -> None:
    # A child that the program forked inherits this hook, but is not the rank.
    if not state.initialized or state.finalized or os.getpid() != rank_pid:
        return
    if state.abort_status:
        state.process.pmix.abort(state.abort_status)
    if finalize:
        Finalize()


def Init() -> None:
    _initialize(state.process, THREAD_SINGLE)


def Init_thread(required: int = THREAD_MULTIPLE) -> int:
    # Making the process applies the defects, so in a singleton that has to come before the step.
    return initialize_with_threads(state.process, required)


@step
def initialize_with_threads(process: Process, required: int) -> int:
    """MPI_Init_thread. It gives the level provided, which OMPI_MPI_THREAD_LEVEL may have overridden."""
    return _initialize(process, required)


def _initialize(process: Process, required: int) -> int:
    if state.initialized:
        raise MpiError(
            ErrorClass.OTHER, "MPI is initialized already; importing mpi4py.MPI does that by default"
        )
    if not THREAD_SINGLE <= required <= THREAD_MULTIPLE:
        raise MpiError(ErrorClass.ARG, f"{required} is not a thread level")
    comms = state.retain(required)
    state.initialized, state.main_thread = True, _thread.get_ident()
    for handle, comm in ((COMM_WORLD, comms.world), (COMM_SELF, comms.self_)):
        handle._object.core, handle._object.errhandler = comm, initial_handler()
    if parent := startup.meet_parent(comms):
        handle = COMM_WORLD._child(parent)
        handle.Set_name("MPI_COMM_PARENT")
        state.parent = handle._object
    return process.thread_level


def Finalize() -> None:
    if not state.initialized or state.finalized:
        state.refuse_call()
    # The standard runs the callbacks on COMM_SELF first, while they can still call MPI.
    COMM_SELF._delete_attributes()
    COMM_WORLD._delete_attributes()
    for send_buffer in (PROCESS_BUFFER, COMM_WORLD._object.own_buffer):
        send_buffer.flush().wait()
    if state.users > 1:
        startup.finalize_world(state.process)
    state.release()
    state.finalized, state.parent = True, None
    del COMM_WORLD._object.core, COMM_SELF._object.core


def Is_initialized() -> bool:
    return state.initialized


def Is_finalized() -> bool:
    return state.finalized


def Query_thread() -> int:
    return state.process.thread_level


def Is_thread_main() -> bool:
    return _thread.get_ident() == state.main_thread


def Get_version() -> tuple[int, int]:
    return VERSION, SUBVERSION


def Get_library_version() -> str:
    return f"{VENDOR} runtime, a model of Open MPI v{series_of(os.environ).release}"


def get_vendor() -> tuple[str, tuple[int, ...]]:
    """Give the name and the release. The name is not "Open MPI", or programs would work around its bugs."""
    return VENDOR, tuple(map(int, series_of(os.environ).release.partition("rc")[0].split(".")))


def Get_processor_name() -> str:
    return state.process.node.name


def Wtime() -> float:
    return time.perf_counter()


def Wtick() -> float:
    return time.get_clock_info("perf_counter").resolution


def Pcontrol(level: int) -> None:
    """Only a profiling library acts on this."""
