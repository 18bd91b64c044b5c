"""MPI_Comm_split and MPI_Comm_split_type."""

from collections.abc import Iterable, Sequence
from enum import IntEnum

from mpibed_runtime.coll.base.schedule import run
from mpibed_runtime.core.collectives import allgathered, packed, rows, zeros
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED, ProcessGroup
from mpibed_runtime.core.info import Info
from mpibed_runtime.mca.step import step
from mpibed_runtime.mpi.communicators import derived_name, maker_of, take_creation_info, take_maxima
from mpibed_runtime.topology.locality import shared_levels
from mpibed_runtime.topology.model import Level

RESOURCE_KEY = "mpi_hw_resource_type"


class SplitType(IntEnum):
    """MPI_COMM_TYPE_* and OMPI_COMM_TYPE_*, with Open MPI's values."""

    SHARED = 0
    HWTHREAD = 1
    CORE = 2
    L1CACHE = 3
    L2CACHE = 4
    L3CACHE = 5
    SOCKET = 6
    NUMA = 7
    BOARD = 8
    HOST = 9
    CU = 10
    CLUSTER = 11
    HW_UNGUIDED = 12
    HW_GUIDED = 13


# The values of mpi_hw_resource_type, from the widest to the narrowest.
_RESOURCES = {
    "cluster": SplitType.CLUSTER,
    "cu": SplitType.CU,
    "host": SplitType.HOST,
    "mpi_shared_memory": SplitType.SHARED,
    "board": SplitType.BOARD,
    "numanode": SplitType.NUMA,
    "socket": SplitType.SOCKET,
    "l3cache": SplitType.L3CACHE,
    "l2cache": SplitType.L2CACHE,
    "l1cache": SplitType.L1CACHE,
    "core": SplitType.CORE,
    "hwthread": SplitType.HWTHREAD,
}
# Every other type means the node: Open MPI knows nothing of the locality of a remote process.
_LEVELS: dict[int, Level] = {
    SplitType.HWTHREAD: Level.PU,
    SplitType.CORE: Level.CORE,
    SplitType.L1CACHE: Level.L1,
    SplitType.L2CACHE: Level.L2,
    SplitType.L3CACHE: Level.L3,
    SplitType.SOCKET: Level.PACKAGE,
    SplitType.NUMA: Level.NUMA,
}


def split(comm: Communicator, color: int, key: int, info: Info | None = None) -> Communicator | None:
    """MPI_Comm_split. Only the library passes `info`, which is copied."""
    if color < 0 and color != UNDEFINED:
        raise MpiError(ErrorClass.ARG, f"the color is {color}; it must be MPI.UNDEFINED or not negative")
    own = [color, key, maker_of(comm).ticket()]
    # On an intercommunicator the allgather brings the remote group's rows, and ours take a second one.
    theirs = ours = list(allgathered(comm, own))
    if comm.local:
        table = zeros(len(own) * comm.size)
        comm.local.coll.iallgather(packed(own), table).wait()
        ours = list(rows(table, len(own)))
    remote_group = _with_color(color, theirs, comm.peers) if comm.is_inter else None
    if color == UNDEFINED or (remote_group is not None and not remote_group.size):
        return None
    part = maker_of(comm).allocate(_with_color(color, ours, comm.group.members), remote_group)
    if info is not None:
        part.hints.copy(info)
    # Every rank has the rows of both groups' first ranks, so all arrive at the same ticket.
    (_, _, our_ticket), (_, _, their_ticket) = ours[0], theirs[0]
    ticket = max(our_ticket, their_ticket)
    maker_of(comm).activate(part, ticket, derived_name(part, "SPLIT", comm))
    return part


def _with_color(color: int, table: Sequence[tuple[int, ...]], members: Sequence[int]) -> ProcessGroup:
    """Give the members of one color, ordered by key and then by rank. A row is (color, key, ticket)."""
    keyed = [(key, rank) for rank, (its_color, key, _) in enumerate(table) if its_color == color]
    return ProcessGroup(members[rank] for _, rank in sorted(keyed))


def split_type(comm: Communicator, kind: int, key: int, info: Info | None = None) -> Communicator | None:
    """MPI_Comm_split_type. `kind` is a SplitType, or UNDEFINED on a rank that stays out."""
    if kind != UNDEFINED and not 0 <= kind < len(SplitType):
        raise MpiError(ErrorClass.ARG, f"{kind} is not a split type")
    if kind == SplitType.HW_GUIDED:
        kind = _guided_type(info)
    stays_out = kind == UNDEFINED
    # One allreduce with MAX also finds the minima, as the maxima of the negated values.
    numbers = [kind, UNDEFINED if stays_out else -kind, key, -key, stays_out, maker_of(comm).ticket()]
    run(take_maxima(comm, numbers, comm.coll.allreduce))
    common, lowest_negated, highest_key, lowest_key_negated, some_stay_out, ticket = numbers
    if common == UNDEFINED:
        return None
    if common != -lowest_negated:
        raise MpiError(ErrorClass.ARG, "the ranks gave different split types")
    if common == SplitType.HW_UNGUIDED:
        return _split_unguided(comm, stays_out, key, info)
    part = _near_ranks(comm, common, ticket, info)
    keys_are_equal = highest_key == -lowest_key_negated
    if part is None or (keys_are_equal and not some_stay_out):
        return part
    return _put_in_order(part, stays_out, key)


def _guided_type(info: Info | None) -> int:
    """Give the split type that an info's mpi_hw_resource_type names, or UNDEFINED."""
    wanted = info.get(RESOURCE_KEY) if info else None
    for name, kind in _RESOURCES.items():
        if wanted and wanted.lower().startswith(name):
            return kind
    return UNDEFINED


def _near_ranks(comm: Communicator, kind: int, ticket: int, info: Info | None) -> Communicator | None:
    """Make the communicator of the ranks that share a resource with this one, in their old order."""
    pmix = comm.process.pmix
    near = pmix.node_peers
    if level := _LEVELS.get(kind):
        own = pmix.locality(pmix.rank)
        near = [
            peer for peer in near if peer == pmix.rank or level in shared_levels(own, pmix.locality(peer))
        ]
    remote_group = _among(comm.remote_group, near) if comm.remote_group else None
    if remote_group is not None and not remote_group.size:
        return None
    part = maker_of(comm).allocate(_among(comm.group, near), remote_group)
    take_creation_info(part, info, "split_type")
    maker_of(comm).activate(part, ticket)
    part.name = derived_name(part, "SPLIT_TYPE", comm)
    return part


def _among(group: ProcessGroup, processes: Iterable[int]) -> ProcessGroup:
    members = [process for process in processes if process in group]
    return ProcessGroup(sorted(members, key=group.rank_of))


def _put_in_order(part: Communicator, stays_out: bool, key: int) -> Communicator | None:
    """Split again if the keys or an absent rank call for it. As in Open MPI, that loses the info."""
    if not part.is_inter:
        absent, keys = zip(*allgathered(part, [stays_out, key]), strict=True)
        if not any(absent) and keys_are_in_order(keys):
            return part
    ordered = split(part, UNDEFINED if stays_out else 0, key)
    maker_of(part).free(part)
    return ordered


@step
def keys_are_in_order(keys: Sequence[int]) -> bool:
    """Say whether the ranks, whose keys these are, can keep their order."""
    return list(keys) == sorted(keys)


def _split_unguided(comm: Communicator, stays_out: bool, key: int, info: Info | None) -> Communicator | None:
    """Split by the widest resource that gives a smaller communicator, and name it in `info`."""
    joined = split(comm, UNDEFINED if stays_out else 0, key) if comm.size > 1 else None
    if joined is None:
        return None
    try:
        for name, kind in list(_RESOURCES.items())[1:]:
            part = split_type(joined, kind, 0, Info([(RESOURCE_KEY, name)]))
            if part is None or part.size < joined.size:
                if info is not None:
                    info.set(RESOURCE_KEY, name)
                return part
            maker_of(comm).free(part)
        return None
    finally:
        maker_of(comm).free(joined)
