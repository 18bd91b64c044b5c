"""Joins two groups into an intercommunicator, and merges one back into a single group."""

from collections.abc import Callable

from mpibed_runtime.coll.algorithms.buffers import scratch
from mpibed_runtime.core.collectives import allgathered, packed, unpacked
from mpibed_runtime.core.communicator import FIRST_GROUP_TAG, TAGS_OF_A_KIND, Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import ProcessGroup
from mpibed_runtime.mpi.communicators import Communicators, agree_on_ticket, from_group, maker_of, string_tag


def create_intercomm(
    local: Communicator, local_leader: int, bridge: Communicator | None, remote_leader: int, tag: int
) -> Communicator:
    """MPI_Intercomm_create. Only the leaders use `bridge`, `remote_leader` and `tag`."""
    return join_groups(local, local_leader, lambda ours: _swap(ours, bridge, remote_leader, tag))


def from_groups(
    maker: Communicators,
    local: ProcessGroup,
    local_leader: int,
    remote: ProcessGroup,
    remote_leader: int,
    tag: str,
) -> Communicator | None:
    """MPI_Intercomm_create_from_groups. Only the leader uses `remote` and `remote_leader`."""
    comm = from_group(maker, local, tag)
    if comm is None:
        return None

    def swap(ours: bytes) -> bytes:
        (peer,) = remote.translate([remote_leader], maker.universe.group)
        return _swap(ours, maker.universe, peer, FIRST_GROUP_TAG - string_tag(tag) % TAGS_OF_A_KIND)

    try:
        return join_groups(comm, local_leader, swap)
    finally:
        maker.free(comm)


def join_groups(local: Communicator, leader: int, swap: Callable[[bytes], bytes]) -> Communicator:
    """Make an intercommunicator. The leader calls `swap`, to trade bytes with the other group's leader."""
    if not 0 <= leader < local.size:
        raise MpiError(ErrorClass.ARG, f"the leader is rank {leader}, in a group of {local.size}")
    ticket = agree_on_ticket(local)
    their_ticket, *members = unpacked(
        _swap_for_all(local, leader, swap, packed([ticket, *local.group.members]))
    )
    if any(member in local.group for member in members):
        raise MpiError(ErrorClass.ARG, "the two groups of an intercommunicator must not share a process")
    local.process.pmix.meet(max(members))
    inter = maker_of(local).allocate(local.group, ProcessGroup(members))
    maker_of(local).activate(inter, max(ticket, their_ticket))
    return inter


def _swap_for_all(
    local: Communicator, leader: int, swap: Callable[[bytes], bytes], ours: memoryview
) -> memoryview:
    """Give every rank what the leader's `swap` returns. If that raises MpiError, they all do."""
    outcome = packed([0, 0])  # an error class, and a length
    if local.rank == leader:
        try:
            theirs = memoryview(bytearray(swap(bytes(ours))))
        except MpiError as error:
            local.coll.bcast(packed([error.error_class, 0]), leader)
            raise
        outcome = packed([0, len(theirs)])
    local.coll.bcast(outcome, leader)
    error_class, length = unpacked(outcome)
    if error_class:
        raise MpiError(ErrorClass(error_class), f"the call failed on rank {leader}, which leads it")
    if local.rank != leader:
        theirs = scratch(length)
    local.coll.bcast(theirs, leader)
    return theirs


def _swap(ours: bytes, bridge: Communicator | None, peer: int, tag: int) -> bytes:
    if bridge is None:
        raise MpiError(ErrorClass.COMM, "the leader needs a communicator that reaches the remote leader")
    if not 0 <= peer < len(bridge.peers):
        raise MpiError(ErrorClass.ARG, f"the remote leader is {peer}, in a group of {len(bridge.peers)}")
    receive = bridge.pml.irecv(None, peer, tag, bridge)
    bridge.pml.isend(ours, peer, tag, bridge).wait()
    receive.wait()
    return bytes(receive.data)


def merge(inter: Communicator, high: bool) -> Communicator:
    """MPI_Intercomm_merge. If both groups give the same `high`, the one with the lower leader comes first."""
    (they_are_high,), *_ = allgathered(inter, [bool(high)])
    ticket = agree_on_ticket(inter)
    ours, theirs = list(inter.group.members), list(inter.peers)
    we_come_first = (bool(high), ours[0]) < (bool(they_are_high), theirs[0])
    merged = maker_of(inter).allocate(ProcessGroup(ours + theirs if we_come_first else theirs + ours))
    maker_of(inter).activate(merged, ticket)
    return merged
