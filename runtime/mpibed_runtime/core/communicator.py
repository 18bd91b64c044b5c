"""The communicator that components work against.

It holds only state. `mpi.communicators` creates it, the pml gives it point-to-point messages, and coll
selection fills its table. Components that need communicators of their own (HAN) get them from
`comm.factory`, which is how they reach a layer above them without importing it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar

from mpibed_runtime.core.collectives import Collectives
from mpibed_runtime.core.group import CONGRUENT, IDENT, UNEQUAL, ProcessGroup
from mpibed_runtime.core.info import Info
from mpibed_runtime.core.subscribers import Hints

if TYPE_CHECKING:
    from mpibed_runtime.core.neighbours import Neighbours
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.core.request import Request

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# The library's own tags are negative, in three ranges that count down: blocking collectives, nonblocking
# ones, and MPI_Comm_create_group. A collective gets two tags, because a Cartesian exchange needs both.
FIRST_BLOCKING_TAG = -10
FIRST_NONBLOCKING_TAG = -100
TAGS_OF_A_KIND = 1 << 28
FIRST_GROUP_TAG = FIRST_NONBLOCKING_TAG - 2 * TAGS_OF_A_KIND


def nonblocking_tag(index: int) -> int:
    """Give the tag of a communicator's nonblocking collective number `index`, counted from 0."""
    return FIRST_NONBLOCKING_TAG - 2 * (index % TAGS_OF_A_KIND)


class Factory(Protocol):
    """What components may ask of the layer that creates communicators."""

    def split(self, comm: "Communicator", color: int, key: int, info: Info) -> "Communicator": ...

    def split_shared(self, comm: "Communicator", info: Info) -> "Communicator": ...


class Communicator:
    """A group of processes with a message space of its own.

    context   The same on every member, unique in the job and below 2**63: messages match on it.
    cid       The small number that verbose output shows. It is local, and reused after a free.
    label     The key in the `comms` fact: "world", "self", then "1", "2", ... in order of creation.
    peers     The world rank of each rank that a message can name: on an intercommunicator, the remote group.
    pml       The selected pml: `comm.pml.isend(data, peer, tag, comm)`.
    pml_state Whatever the pml keeps per communicator, such as its matching queues.
    local     On an intercommunicator, an intracommunicator over the local group.
    running   The nonblocking collectives that are under way.
    owned     Communicators that were made for this one, and are freed with it.
    api_call  The program's collective call, while its slot runs. `api.caller` reads it, for defects.
    """

    def __init__(
        self,
        process: "Process",
        factory: Factory,
        pml: Any,
        group: ProcessGroup,
        remote_group: ProcessGroup | None = None,
    ) -> None:
        self.process = process
        self.factory = factory
        self.pml = pml
        self.pml_state: Any = None
        self.context = -1
        self.group = group
        self.remote_group = remote_group
        self.is_inter = remote_group is not None
        self.rank = group.rank_of(process.pmix.rank)
        self.size = group.size
        self.peers = (remote_group or group).members
        self.cid = -1
        self.label = ""
        self.name = ""
        self.hints = Hints(process.series.info)
        self.coll = Collectives()
        self.topology: Neighbours | None = None
        self.local: Communicator | None = None
        self.owned: list[Communicator] = []
        self.running: set[Request] = set()
        self.api_call: Any = None
        self._tags_taken = 0
        self._restarted_tag: int | None = None

    @property
    def on_one_node(self) -> bool:
        """Whether the whole local group shares this rank's node."""
        pmix = self.process.pmix
        return len(pmix.hosts) == 1 or all(map(pmix.is_local, self.group.members))

    def take_tag(self) -> int:
        """Return the tag of the next nonblocking collective, which may also use the tag below it."""
        tag, self._restarted_tag = self._restarted_tag, None
        if tag is None:
            tag = nonblocking_tag(self._tags_taken)
            self._tags_taken += 1
        return tag

    def persistent(self, slot: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        """Bind a nonblocking slot to one tag, as MPI_Bcast_init and its kin do. This is collective.

        Ranks may then start their persistent collectives in different orders.
        """
        tag = self.take_tag()

        def start(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
            self._restarted_tag = tag
            try:
                return slot(*args, **kwargs)
            finally:
                self._restarted_tag = None

        return start

    def compare(self, other: "Communicator") -> int:
        """MPI_Comm_compare: return IDENT, CONGRUENT, SIMILAR or UNEQUAL."""
        if self is other:
            return IDENT
        if self.is_inter != other.is_inter:
            return UNEQUAL
        peers = ProcessGroup(self.peers).compare(ProcessGroup(other.peers))
        # The results are numbered from closest to most distant, and two communicators are never IDENT.
        return max(CONGRUENT, self.group.compare(other.group), peers)
