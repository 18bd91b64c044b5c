"""Makes the `Process` of an MPI program: a rank of a job if mpirun started it, else a singleton."""

import os
import sys
from contextlib import suppress
from types import TracebackType

from mpibed_runtime.api.state import state
from mpibed_runtime.core.process import Process
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.defects.registry import apply_defects
from mpibed_runtime.launch.hangs.activity import share_counts
from mpibed_runtime.launch.interpreter import exception_hook
from mpibed_runtime.launch.output import say
from mpibed_runtime.mca.help import Console, HelpError, framed
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.client import Client
from mpibed_runtime.pmix.connection import SERVER_VARIABLE, connect
from mpibed_runtime.rank.machine import this_machine
from mpibed_runtime.rank.watcher import Watcher
from mpibed_runtime.series import series_of
from mpibed_runtime.trace import Trace

_joined: dict[int, Client] = {}  # by pid: a child that the program forks is not the rank


def build_process() -> Process:
    """Join the job, apply the defects, and start to watch for hangs. Call it once."""
    pmix = None
    try:
        node, topology = this_machine()
        if SERVER_VARIABLE in os.environ:
            pmix = connect(os.environ)
        else:
            from mpibed_runtime.rank.singleton import start_singleton

            pmix = start_singleton(node, topology)
        console = Console(node.name, lambda topic, text: pmix.notify(("help", topic, text)))
        series = series_of(os.environ)
        variables = Variables(os.environ, series, console)
        apply_defects(os.environ)
    except HelpError as error:
        if pmix:
            pmix.abort(error.status, error.text)
        say(framed(error.text))
        raise SystemExit(error.status) from None
    _joined[os.getpid()] = pmix
    _drive_by_progress(pmix)
    _report_uncaught_exceptions()
    trace = Trace(os.environ, pmix.job_name, pmix.rank)
    return Process(series, node, topology, variables, console, trace, pmix, PROGRESS)


def note_exit(status: int) -> None:
    """Say that the program has ended with a status, though MPI_Finalize may yet block."""
    if status > 0 and (pmix := _joined.get(os.getpid())):
        pmix.notify(("exiting", status))


def note_end() -> None:
    """Tell a singleton's server that the exit handlers have run, and whether an exception was uncaught."""
    if (pmix := _joined.get(os.getpid())) and pmix.singleton:
        traceback = getattr(sys, "last_traceback", None)
        pmix.notify(("ended", int(traceback is not None and traceback.tb_frame.f_back is None)))


def _drive_by_progress(pmix: Client) -> None:
    with suppress(OSError):  # a full file system is for btl/sm to report
        PROGRESS.counts = share_counts(pmix.session)
    PROGRESS.watcher = Watcher(pmix)
    pmix.wait_until = PROGRESS.wait_until
    if (fd := pmix.fileno()) is not None:
        PROGRESS.add_reader(fd, pmix.poll)


def _report_uncaught_exceptions() -> None:
    """Have a traceback end the job. On Open MPI the rank would wait in MPI_Finalize, perhaps for ever."""
    show = exception_hook()

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        show(kind, error, traceback)
        uncaught = getattr(sys, "last_value", None) is error
        # Under `python -m mpi4py` the rank is about to abort, with a status of its own.
        if uncaught and not state.abort_status and (pmix := _joined.get(os.getpid())):
            pmix.notify(("raised",))

    sys.excepthook = hook
