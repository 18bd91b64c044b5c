"""Joins two groups into an intercommunicator, and merges one back into a single group."""

from mpibed_runtime.coll.algorithms.buffers import scratch
from mpibed_runtime.core.collectives import allgathered, packed, unpacked
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import ProcessGroup
from mpibed_runtime.mpi.communicators import agree_on_ticket, maker_of


def create_intercomm(
    local: Communicator, local_leader: int, bridge: Communicator | None, remote_leader: int, tag: int
) -> Communicator:
    """MPI_Intercomm_create. Only the leaders use `bridge`, `remote_leader` and `tag`."""
    if not 0 <= local_leader < local.size:
        raise MpiError(ErrorClass.ARG, f"the local leader is {local_leader}, in a group of {local.size}")
    ticket = agree_on_ticket(local)
    length = packed([0])
    if local.rank == local_leader:
        theirs = _swap(packed([ticket, *local.group.members]), bridge, remote_leader, tag)
        length = packed([len(theirs)])
    local.coll.bcast(length, local_leader)
    if local.rank != local_leader:
        theirs = scratch(unpacked(length)[0])
    local.coll.bcast(theirs, local_leader)
    their_ticket, *members = unpacked(theirs)
    if any(member in local.group for member in members):
        raise MpiError(ErrorClass.ARG, "the two groups of an intercommunicator must not share a process")
    inter = maker_of(local).allocate(local.group, ProcessGroup(members))
    maker_of(local).activate(inter, max(ticket, their_ticket))
    return inter


def _swap(ours: memoryview, bridge: Communicator | None, peer: int, tag: int) -> memoryview:
    if bridge is None:
        raise MpiError(ErrorClass.COMM, "the leader needs a communicator that reaches the remote leader")
    if not 0 <= peer < len(bridge.peers):
        raise MpiError(ErrorClass.ARG, f"the remote leader is {peer}, in a group of {len(bridge.peers)}")
    receive = bridge.pml.irecv(None, peer, tag, bridge)
    bridge.pml.isend(ours, peer, tag, bridge).wait()
    receive.wait()
    return memoryview(bytearray(receive.data))


def merge(inter: Communicator, high: bool) -> Communicator:
    """MPI_Intercomm_merge. If both groups give the same `high`, the one with the lower leader comes first."""
    (they_are_high,), *_ = allgathered(inter, [bool(high)])
    ticket = agree_on_ticket(inter)
    ours, theirs = list(inter.group.members), list(inter.peers)
    we_come_first = (bool(high), ours[0]) < (bool(they_are_high), theirs[0])
    merged = maker_of(inter).allocate(ProcessGroup(ours + theirs if we_come_first else theirs + ours))
    maker_of(inter).activate(merged, ticket)
    return merged
