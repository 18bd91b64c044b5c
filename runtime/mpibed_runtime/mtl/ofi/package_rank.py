"""A process's package rank: its index among the job's processes on its CPU package.

Models get_package_rank in opal/mca/common/ofi/common_ofi.c.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.mca.step import step
from mpibed_runtime.mtl.ofi.providers import VERBOSE
from mpibed_runtime.pmix.client import PACKAGE_RANK, Lookup
from mpibed_runtime.topology.locality import shared_levels
from mpibed_runtime.topology.model import Level

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process

# Open MPI 4.1 falls back to the pid. Real pids would make runs differ, so the ranks get simulated ones.
_FIRST_PID = 4001


class Index(NamedTuple):
    """A number that spreads processes over NICs. `meaning` says where it came from, for `mpibed explain`."""

    value: int
    meaning: str


@step
def nic_index(process: Process) -> Index:
    """Give the number that picks one of several near NICs."""
    pmix = process.pmix
    if pmix.singleton:
        return Index(pmix.rank, "rank of a singleton")
    supplied = pmix.get(pmix.rank, PACKAGE_RANK, Lookup.OPTIONAL)
    if supplied is not None:
        return Index(supplied, "package rank from the launcher")
    return _from_locality(process)


@step
def own_locality(process: Process) -> str | None:
    """Give the text that the peers' locality strings are compared with."""
    return process.pmix.locality(process.pmix.rank)


@step
def is_own_entry(process: Process, peer: int) -> bool:
    """Say whether a rank of the job is this process. Only the node's ranks before it are counted."""
    return peer == process.pmix.rank


def _from_locality(process: Process) -> Index:
    pmix, profile = process.pmix, process.series.transport
    mine = own_locality(process)
    if mine is None:
        return _fall_back(process, notice=True)
    end = next(index for index, peer in enumerate(pmix.local_peers) if is_own_entry(process, peer))
    needed = pmix.local_peers if profile.package_rank_needs_every_peer else pmix.local_peers[:end]
    strings = [pmix.locality(peer) for peer in needed]
    if None in strings:
        return _fall_back(process, process.variables.get(VERBOSE) >= profile.missing_peer_notice_verbosity)
    earlier = sum(Level.PACKAGE in shared_levels(mine, theirs) for theirs in strings[:end])
    return Index(earlier, "package rank from locality strings")


def _fall_back(process: Process, notice: bool) -> Index:
    if notice:
        process.console.show_help(
            "package_rank failed",
            "The OFI driver detected multiple equidistant NICs, but could not work out this process's\n"
            "package rank, so some NICs may carry more processes than others. Bind every process.",
        )
    if process.series.transport.package_rank_falls_back_to_pid:
        return Index(_FIRST_PID + process.pmix.local_rank, "simulated pid, for want of a locality string")
    return Index(process.pmix.world_rank, "rank in the job, for want of a locality string")
