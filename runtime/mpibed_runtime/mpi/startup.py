"""MPI_Init and MPI_Finalize, in Open MPI's order (ompi/runtime/ompi_mpi_init.c, ompi/instance/instance.c).

The order matters because start-up commits to the modex once. What a component puts before that reaches its
peers. What it puts in `init_query` or later never does.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from mpibed_runtime.btl.base import Bml
from mpibed_runtime.coll.base.select import CollFramework
from mpibed_runtime.core.process import THREAD_LEVELS, THREAD_MULTIPLE, THREAD_SINGLE
from mpibed_runtime.core.selection import show_failure
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter, parse_integer, verbosity
from mpibed_runtime.mca.step import step
from mpibed_runtime.mpi.communicators import Communicators
from mpibed_runtime.mtl.base import MtlFramework
from mpibed_runtime.osc.base.selection import init_osc, open_osc
from mpibed_runtime.pmix import modex
from mpibed_runtime.pml.selection import NoPml, PmlFramework
from mpibed_runtime.smsc.base import SmscFramework

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.pml.base import Pml

ASYNC_INIT = Parameter("async_mpi_init", False, "Leave out the barrier at the end of MPI_Init")
YIELD_WHEN_IDLE = Parameter(
    "mpi_yield_when_idle",
    False,
    "Yield the CPU from the start of a wait; always so when the job has more ranks than there are cores",
)
ESS_VERBOSE = verbosity("ess_base_verbose")

_THREAD_LEVEL_VARIABLE = "OMPI_MPI_THREAD_LEVEL"


def initialize(process: Process, thread_level: int) -> Communicators:
    """Start MPI, and set `process.thread_level` to the level provided. A failure ends the job."""
    process.thread_level = _provided_level(process, thread_level)
    try:
        if process.pmix.finalized:
            process.pmix.reopen()
        return _start(process)
    except HelpError as error:
        show_failure(process, error)
        status = error.status if isinstance(error, NoPml) else process.series.transport.failed_init_status
        process.pmix.abort(status, "It looks like MPI_INIT failed, for the reason given above.")


def finalize(process: Process, communicators: Communicators) -> None:
    """Wait for every rank, with messages still moving, and then give everything back."""
    process.progress.finalizing = True
    process.pmix.fence()
    communicators.finalize()
    with process.progress.lock:
        communicators.world.pml.finalize()
    process.close_frameworks()
    process.pmix.finalize()


def finalize_world(process: Process) -> None:
    """MPI_Finalize while a session is open: it still waits for every rank, but MPI stays up."""
    process.pmix.fence()


def meet_parent(communicators: Communicators) -> Communicator | None:
    """The last step of MPI_Init in a spawned job: make the intercommunicator to those who spawned it."""
    port = communicators.world.process.pmix.parent_port
    if port is None:
        return None
    from mpibed_runtime.mpi.dynamic import connect

    return connect(communicators.world, 0, port, accepts=False)


@step
def select_transports(process: Process) -> Pml:
    """Select smsc, whichever pml will win, and then the pml."""
    if process.series.transport.smscs:
        process.state(SmscFramework).select()
    return process.state(PmlFramework).select()


def _start(process: Process) -> Communicators:
    pmix, variables = process.pmix, process.variables
    process.progress.configure(pmix.size, variables.get(YIELD_WHEN_IDLE))
    _report_binding(process)
    colls = _open_frameworks(process)
    pml = select_transports(process)
    pml.enable()
    if process.series.osc.initialised_before_commit:
        init_osc(process)

    modex.exchange(pmix, variables)

    colls.init_query()
    if not process.series.osc.initialised_before_commit:
        init_osc(process)
    pml.add_procs(pmix.local_peers)
    communicators = Communicators(process, pml, colls)
    if not variables.get(ASYNC_INIT):
        pmix.fence()
    communicators.select_predefined()
    return communicators


def _report_binding(process: Process) -> None:
    if process.series.launch.ess_reports_binding and process.variables.get(ESS_VERBOSE) >= 5:
        locality = process.pmix.locality(process.pmix.rank)
        place = f"bound to {locality}" if locality else "is not bound (or bound to all available processors)"
        process.console.line(f"MCW rank {process.pmix.rank} {place}")


def _open_frameworks(process: Process) -> CollFramework:
    """Open the frameworks in Open MPI's order. The first `process.state` of a framework opens it."""
    process.state(SmscFramework)
    bml = process.state(Bml)
    if process.series.transport.btls_start_before_pml:
        bml.initialise()
    process.state(PmlFramework)
    process.state(MtlFramework)
    colls = CollFramework(process)
    open_osc(process)
    return colls


def _provided_level(process: Process, requested: int) -> int:
    override = os.environ.get(_THREAD_LEVEL_VARIABLE)
    if override is None or not process.series.transport.thread_level_from_environment:
        return requested
    word = override.lower().removeprefix("mpi_").removeprefix("thread_")
    level = THREAD_LEVELS.index(word) if word in THREAD_LEVELS else parse_integer(word)
    return min(max(level, THREAD_SINGLE), THREAD_MULTIPLE)
