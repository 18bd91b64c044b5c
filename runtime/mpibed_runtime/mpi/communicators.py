"""The life of communicators: world and self, the steps that every new one takes, dup, create and free.

A new communicator is allocated, takes in its info, and is then activated: the pml subscribes to its
hints, and coll selects (ompi/communicator/comm.c). Functions return None for MPI_COMM_NULL.

Each way to create one calls the same kind of collective on the parent as Open MPI does. That decides
when HAN makes its own communicators, and so the labels in the `comms` fact.
"""

import os
from collections.abc import Callable
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, cast

from mpibed_runtime.coll.base.schedule import Channel, CollectiveCall, RunningSchedule, Schedule, run
from mpibed_runtime.coll.base.select import CollFramework
from mpibed_runtime.core import subscribers
from mpibed_runtime.core.collectives import Collectives, allgathered, packed, unpacked, zeros
from mpibed_runtime.core.communicator import FIRST_GROUP_TAG, TAGS_OF_A_KIND, Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED, ProcessGroup
from mpibed_runtime.core.info import Info
from mpibed_runtime.core.neighbours import Neighbours
from mpibed_runtime.core.op import reduction
from mpibed_runtime.core.process import Process
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import Request
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.pmix.client import MAX_UNIVERSE

if TYPE_CHECKING:
    from mpibed_runtime.pml.base import Pml

_NULL_CID = 2  # Open MPI reserves it for MPI_COMM_NULL
_UNIVERSE_CONTEXT = 1  # it would be that of an intercommunicator with world's ticket


class Communicators:
    """All communicators of this process.

    A new communicator needs a context that no other has. Each process draws tickets from a sequence of
    numbers that no other process uses. The members take the highest of their tickets, and derive the context
    from it. That takes one round, even while other communicators are being created.
    """

    def __init__(self, process: Process, pml: "Pml", colls: CollFramework) -> None:
        self._process = process
        self._pml = pml
        self._colls = colls
        self._live: dict[int, Communicator] = {}
        self._labels = count(1)
        pmix = process.pmix
        self._tickets = count(MAX_UNIVERSE + pmix.rank, MAX_UNIVERSE)  # above 0 and 1, for world and self
        self.world = self._predefine(0, ProcessGroup(pmix.world), "world")
        self.self_ = self._predefine(1, ProcessGroup([pmix.rank]), "self")

    @cached_property
    def universe(self) -> Communicator:
        """Carries the library's messages between any two processes, by their numbers. It has no coll."""
        comm = Communicator(self._process, self, self._pml, ProcessGroup(range(MAX_UNIVERSE)))
        comm.name = "a communicator that is being made from a group"
        comm.context = _UNIVERSE_CONTEXT
        self._pml.add_comm(comm)
        return comm

    def select_predefined(self) -> None:
        """Run coll selection on world, then self: the last step of start-up."""
        self._colls.select(self.world)
        self._colls.select(self.self_)

    def finalize(self) -> None:
        for comm in list(self._live.values()):
            self.free(comm)

    def ticket(self) -> int:
        return next(self._tickets)

    def allocate(self, group: ProcessGroup, remote_group: ProcessGroup | None = None) -> Communicator:
        """Make a communicator that can take hints, and that `activate` then makes usable."""
        comm = Communicator(self._process, self, self._pml, group, remote_group)
        if remote_group is not None:
            comm.local = self.allocate(group)
            comm.owned.append(comm.local)
        with PROGRESS.lock:
            comm.cid = next(cid for cid in count() if cid != _NULL_CID and cid not in self._live)
            self._live[comm.cid] = comm
        return comm

    def activate(self, comm: Communicator, ticket: int, name: str = "") -> None:
        """Make a communicator usable, given the ticket that its members agreed on."""
        if comm.local:
            self.activate(comm.local, ticket)
        comm.name = name
        comm.label = str(next(self._labels))
        self._connect(comm, ticket)
        try:
            self._colls.select(comm)
        except HelpError as error:
            self._process.console.show_help(error.topic, error.text)
            self.free(comm)
            raise MpiError(ErrorClass.INTERN, "no coll components can serve the new communicator") from None

    def free(self, comm: Communicator) -> None:
        if self._live.get(comm.cid) is comm:
            del self._live[comm.cid]
            for owned in comm.owned:
                self.free(owned)
            if comm.context >= 0:
                self._disconnect(comm)
            # Modules and their communicator refer to each other; this releases what they hold at once.
            comm.coll = Collectives()

    def split(self, comm: Communicator, color: int, key: int, info: Info) -> Communicator:
        from mpibed_runtime.mpi.split import split  # not at the top, since that module imports this one

        return cast(Communicator, split(comm, color, key, info))

    def split_shared(self, comm: Communicator, info: Info) -> Communicator:
        from mpibed_runtime.mpi.split import SplitType, split_type

        return cast(Communicator, split_type(comm, SplitType.SHARED, 0, info))

    def _predefine(self, ticket: int, group: ProcessGroup, label: str) -> Communicator:
        comm = self.allocate(group)
        comm.label, comm.name = label, f"MPI_COMM_{label.upper()}"
        self._connect(comm, ticket)
        return comm

    def _connect(self, comm: Communicator, ticket: int) -> None:
        # All parts of a split share a ticket, so their leaders tell them apart. An intercommunicator shares
        # its ticket and leader with one of its local communicators, so the lowest bit tells those apart.
        leader = min(comm.group.members[0], comm.peers[0])
        comm.context = (ticket * MAX_UNIVERSE + leader) * 2 + int(comm.is_inter)
        self._pml.add_comm(comm)

    def _disconnect(self, comm: Communicator) -> None:
        """Take a communicator from the pml, once its nonblocking collectives have all completed."""
        with PROGRESS.lock:
            if comm.running:
                next(iter(comm.running)).on_complete(lambda _: self._disconnect(comm))
            else:
                self._pml.del_comm(comm)


def maker_of(comm: Communicator) -> Communicators:
    return cast(Communicators, comm.factory)


def derived_name(comm: Communicator, how: str, parent: Communicator) -> str:
    return f"MPI {comm.process.series.coll.communicator_word} {comm.cid} {how} FROM {parent.cid}"


def take_maxima(comm: Communicator, numbers: list[int], allreduce: Callable[..., Request | None]) -> Schedule:
    """Replace each number by the highest that any member has, in either group of an intercommunicator."""
    # An allreduce on an intercommunicator returns the remote group's maximum. A second covers both groups.
    rounds = 2 if comm.is_inter else 1
    for _ in range(rounds):
        highest = zeros(len(numbers))
        if request := allreduce(packed(numbers), highest, reduction("MPI_MAX", "MPI_LONG_LONG")):
            yield (request,)
        numbers[:] = map(max, numbers, unpacked(highest))


def agree_on_ticket(comm: Communicator) -> int:
    numbers = [maker_of(comm).ticket()]
    run(take_maxima(comm, numbers, comm.coll.iallreduce))
    return numbers[0]


def take_creation_info(comm: Communicator, info: Info | None, call: subscribers.Call) -> None:
    for key, default in comm.process.series.info.early_keys:
        comm.hints.subscribe(key, default)
    if info is not None:
        subscribers.take_info(comm.hints, info, call)


def dup(comm: Communicator, info: Info | None = None, topology: Neighbours | None = None) -> Communicator:
    """MPI_Comm_dup and MPI_Comm_dup_with_info. The copy inherits the topology, but no hints."""
    ticket = agree_on_ticket(comm)
    copy = maker_of(comm).allocate(comm.group, comm.remote_group)
    copy.topology = topology or comm.topology
    take_creation_info(copy, info, "dup_with_info")
    maker_of(comm).activate(copy, ticket, derived_name(copy, "DUP", comm))
    return copy


def idup(comm: Communicator, info: Info | None = None) -> tuple[Communicator, Request]:
    """MPI_Comm_idup and MPI_Comm_idup_with_info. The copy is usable once the request is done."""
    maker = maker_of(comm)
    copy = maker.allocate(comm.group, comm.remote_group)
    copy.topology = comm.topology
    if info is not None:
        copy.hints.copy(info)
    # Take the tag now. On an intercommunicator the second allreduce starts from a callback, and by then each
    # rank may have started a different number of the program's own collectives.
    iallreduce = comm.persistent(comm.coll.iallreduce)

    def schedule() -> Schedule:
        numbers = [maker.ticket()]
        yield from take_maxima(comm, numbers, iallreduce)
        maker.activate(copy, numbers[0], derived_name(copy, "DUP", comm))

    return copy, RunningSchedule(schedule(), CollectiveCall("comm_idup", comm, None))


def create(
    comm: Communicator, group: ProcessGroup, topology: Neighbours | None = None
) -> Communicator | None:
    """MPI_Comm_create. Ranks of an intracommunicator may give disjoint groups."""
    _check_subset(group, comm)
    remote_group = None
    if comm.is_inter:
        new_ranks = allgathered(comm, [group.rank_of(comm.process.pmix.rank)])
        by_new_rank = sorted(zip(new_ranks, comm.peers, strict=True))
        remote_group = ProcessGroup(peer for (rank,), peer in by_new_rank if rank != UNDEFINED)
    ticket = agree_on_ticket(comm)
    if comm.process.pmix.rank not in group or (remote_group is not None and not remote_group.size):
        return None
    part = maker_of(comm).allocate(group, remote_group)
    part.topology = topology
    maker_of(comm).activate(part, ticket, f"MPI COMMUNICATOR {part.cid} CREATE FROM {comm.cid}")
    return part


def create_group(comm: Communicator, group: ProcessGroup, tag: int) -> Communicator | None:
    """MPI_Comm_create_group: only the members of `group` take part."""
    _check_subset(group, comm)
    if comm.process.pmix.rank not in group:
        return None
    numbers = packed([maker_of(comm).ticket()])
    leader, *others = group.translate(range(group.size), comm.group)
    channel = Channel(comm, FIRST_GROUP_TAG - tag % TAGS_OF_A_KIND)
    if comm.rank == leader:
        for send in [channel.send(numbers, other) for other in others]:
            send.wait()
    else:
        channel.recv(numbers, leader).wait()
    part = maker_of(comm).allocate(group)
    maker_of(comm).activate(part, unpacked(numbers)[0], derived_name(part, "GROUP", comm))
    return part


def string_tag(text: str) -> int:
    from zlib import crc32

    return crc32(os.fsencode(text))


def from_group(maker: Communicators, group: ProcessGroup, tag: str) -> Communicator | None:
    """MPI_Comm_create_from_group."""
    comm = create_group(maker.universe, group, string_tag(tag))
    if comm:
        comm.name = ""
    return comm


def free(comm: Communicator) -> None:
    """MPI_Comm_free. Operations that are under way still complete."""
    maker_of(comm).free(comm)


def _check_subset(group: ProcessGroup, comm: Communicator) -> None:
    if group.difference(comm.group).size:
        raise MpiError(ErrorClass.GROUP, "the group has processes that are not in the communicator")
