"""Makes the `Process` of an MPI program: a rank of a job if mpirun started it, else a singleton."""

import os
import sys
from contextlib import suppress
from functools import cache
from types import TracebackType

from mpibed_runtime.api.state import state
from mpibed_runtime.core.process import Process
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.defects.registry import apply_defects
from mpibed_runtime.launch.hangs.activity import share_counts
from mpibed_runtime.launch.interpreter import exception_hook
from mpibed_runtime.launch.streams import say
from mpibed_runtime.mca.help import Console, HelpError, framed
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.client import Client
from mpibed_runtime.pmix.connection import SERVER_VARIABLE, connect
from mpibed_runtime.rank.watcher import HangWatcher
from mpibed_runtime.series import series_of
from mpibed_runtime.smsc import base as smsc
from mpibed_runtime.topology import Topology, TopologyError, from_environment
from mpibed_runtime.topology.node import NODE_VARIABLE, Node, this_node
from mpibed_runtime.trace import Trace

_MACHINE_VARIABLES = (NODE_VARIABLE, "HWLOC_SYNTHETIC", "HWLOC_XMLFILE")

# The key is a process id. A child that the program forks inherits this table, and must not speak as the rank.
_joined: dict[int, Client] = {}


def this_machine() -> tuple[Node, Topology]:
    """Describe this node. The answer is cached, so that a forked rank inherits it from its daemon."""
    # The variables are the cache's key, because -x may give a rank other values than its daemon had.
    return _read_machine(tuple((name, os.environ[name]) for name in _MACHINE_VARIABLES if name in os.environ))


@cache
def _read_machine(settings: tuple[tuple[str, str], ...]) -> tuple[Node, Topology]:
    environ = dict(settings)
    node = this_node(environ)
    try:
        return node, from_environment(environ)
    except TopologyError as error:
        raise HelpError("bad-topology", f"The topology of {node.name} cannot be used: {error}.") from None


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
        if pmix.singleton and "SLURM_STEP_ID" in os.environ:
            from mpibed_runtime.launch.slurm import check_lone_task

            say(check_lone_task(os.environ, series.launch) or "")
    except HelpError as error:
        if pmix:
            pmix.abort(error.status, error.text)
        say(framed(error.text))
        raise SystemExit(error.status) from None
    _joined[os.getpid()] = pmix
    if smsc.AVAILABLE:
        smsc.allow_peers()  # whatever smsc is selected, so that `gdb -p` works too
    _drive_by_progress(pmix)
    _report_uncaught_exceptions()
    trace = Trace(os.environ, pmix.job_name, pmix.rank)
    return Process(series, node, topology, variables, console, trace, pmix, PROGRESS)


def note_exit(status: int) -> None:
    """Tell mpirun that the program has failed. The process cannot exit yet, as MPI_Finalize may block."""
    if status > 0 and (pmix := _joined.get(os.getpid())):
        pmix.notify(("exiting", status))


def note_end() -> None:
    """Tell a singleton's server that the exit handlers have run, and whether an exception was uncaught."""
    if (pmix := _joined.get(os.getpid())) and pmix.singleton:
        traceback = getattr(sys, "last_traceback", None)
        # Tools such as pytest also set this. Only an uncaught exception has reached the outermost frame.
        uncaught = traceback is not None and traceback.tb_frame.f_back is None
        pmix.notify(("ended", 1 if uncaught else 0))


def _drive_by_progress(pmix: Client) -> None:
    """Connect the PMIx client and the watch for hangs to the progress loop."""
    with suppress(OSError):  # if the file system is full, btl/sm will say so with a better message
        PROGRESS.counts = share_counts(pmix.session)
    PROGRESS.watcher = HangWatcher(pmix)
    pmix.wait_until, pmix.wake = PROGRESS.wait_until, PROGRESS.wake
    if (fd := pmix.fileno()) is not None:
        PROGRESS.add_reader(fd, pmix.poll)


def _report_uncaught_exceptions() -> None:
    """Have a traceback end the job. On Open MPI the rank would wait in MPI_Finalize, perhaps for ever."""
    show = exception_hook()

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        show(kind, error, traceback)
        # A program may call the hook itself, to show an exception that it has caught.
        uncaught = getattr(sys, "last_value", None) is error
        # Under `python -m mpi4py` the rank is about to abort, with a status of its own.
        if uncaught and not state.abort_status and (pmix := _joined.get(os.getpid())):
            pmix.notify(("raised",))

    sys.excepthook = hook
