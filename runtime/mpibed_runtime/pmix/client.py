"""A rank's view of its job, and its side of the modex.

A put only stages a value. `commit` hands the staged values to the node's server, and a fence
that collects brings every rank's committed values to every node. Values are plain data:
None, numbers, str, bytes, and tuples, lists and dicts of those.

The jobs of one mpirun are its universe. Ranks are numbered through the whole universe, in the order of their
launch. So in the first job, a rank's number is also its rank in MPI_COMM_WORLD.
"""

import marshal
import os
import sys
from _bisect import bisect_right
from _thread import RLock
from collections.abc import Callable
from enum import Enum
from itertools import count
from typing import Any, NoReturn, Protocol

from .wire import Message

# The launcher supplies these keys for the ranks of the caller's node. Unbound ranks have neither
# of the first two, and the third is there only under the variable mpibed_supply_package_rank.
CPUSET = "pmix.cpuset"
LOCALITY = "pmix.locstr"
PACKAGE_RANK = "pmix.pkgrank"

#: The most ranks that one mpirun may start, in all its jobs together.
MAX_UNIVERSE = 1 << 18


class Scope(Enum):
    """Who may see a value. A rank always sees its own."""

    LOCAL = "local"
    REMOTE = "remote"
    GLOBAL = "global"


class Lookup(Enum):
    """How hard `get` tries."""

    PLAIN = "plain"  # may fetch from the peer's node, and waits until the peer has committed
    IMMEDIATE = "immediate"  # asks this node's server, and does not wait
    OPTIONAL = "optional"  # only what the launcher, a collecting fence or an earlier get delivered


class ServerConnection(Protocol):
    """The way to the node's server."""

    def fileno(self) -> int | None: ...

    def send(self, message: Message) -> None: ...

    def receive(self, block: bool) -> list[Message]: ...


class Client:
    """One rank's link to the launcher. Any thread may use it."""

    #: The names of the universe's nodes, and for each rank an index into them. `meet` extends both.
    hosts: list[str]
    node_of: memoryview
    #: The ranks of any job on this node, as far as they have been met.
    node_peers: list[int]

    def __init__(self, connection: ServerConnection, rank: int, job: dict[str, Any]) -> None:
        self.rank = rank
        self.job_name: str = job["name"]
        self.job_id: int = job["id"]
        self.singleton: bool = job["singleton"]
        #: Known to this universe alone. A peer must send it first, before any of its messages is decoded.
        self.secret: bytes = job["secret"]
        #: For shared memory: private to the user, on this node, and removed however the job ends.
        self.shm_dir: str = job["shm_dir"]
        #: The job's directory on this node, which is or holds `shm_dir`.
        self.session: str = job["session"]
        self._learn(job["layout"])
        #: The ranks of this job.
        self.world = range(*job["world"])
        self.size = len(self.world)
        self.world_rank = self.world.index(rank)
        #: Where the job that spawned this one waits for it.
        self.parent_port: str | None = job["parent_port"]
        self.host = self.host_of(rank)
        #: The job's ranks on this node in ascending order, this one included.
        self.local_peers: list[int] = job["local_peers"]
        self.local_rank = self.local_peers.index(rank)
        self.app_index: int = job["app_of"][self.local_rank]
        self.universe_size: int = job["universe_size"]
        #: How many nodes mpirun has, with ranks or without.
        self.nodes: int = job["nodes"]
        self.oversubscribed: bool = job["oversubscribed"]
        #: Waits until a condition holds. `rank.process` replaces it with one that drives progress.
        self.wait_until: Callable[[Callable[[], bool]], None] = self._read_until
        #: Makes other threads in `wait_until` look at their conditions again.
        self.wake: Callable[[], None] = lambda: None
        #: Called with each message that is not the answer to a request.
        self.on_notice: Callable[[Message], None] = lambda message: None
        self.finalized = False
        self._connection = connection
        self._lock = RLock()
        self._own: dict[str, Any] = {}
        self._staged: list[tuple[str, str, Any]] = []  # the key, scope and value of every put so far
        self._records: dict[int, bytes] = {}  # rank -> its `_staged` as it committed it, still encoded
        self._answered = False
        self._fencing = False
        self._requests = count()
        self._replies: dict[int, Any] = {}  # by the number of their request

    def meet(self, rank: int) -> None:
        """Learn where a rank is, if its job was launched after this one last looked."""
        if rank >= len(self.node_of):
            self._ask(("layout",))

    def host_of(self, rank: int) -> str:
        self.meet(rank)
        return self.hosts[self.node_of[rank]]

    def is_local(self, rank: int) -> bool:
        if rank >= len(self.node_of):
            self.meet(rank)
        return self.node_of[rank] == self.node_of[self.rank]

    def name_of(self, rank: int) -> tuple[int, int]:
        self.meet(rank)
        return name_among(self._first_ranks, rank)

    @property
    def cpuset(self) -> tuple[int, ...] | None:
        """The OS indexes of the CPUs that this rank is bound to; None when it is unbound."""
        cpus: tuple[int, ...] | None = self.get(self.rank, CPUSET, Lookup.OPTIONAL)
        return cpus

    def locality(self, rank: int) -> str | None:
        """Return a rank's locality string; None when it is unbound or on another node."""
        text: str | None = self.get(rank, LOCALITY, Lookup.OPTIONAL)
        return text

    def put(self, key: str, value: Any, scope: Scope = Scope.GLOBAL) -> None:
        """Stage a value. No peer sees it before the next commit."""
        self._own[key] = value
        self._staged.append((key, scope.value, value))

    def commit(self) -> None:
        self.notify(("commit", marshal.dumps(self._staged)))

    def fence(self, collect: bool = False, wait: bool = True) -> None:
        """Meet every rank of the job. Without `wait`, the fence completes in the background."""
        self.wait_until(lambda: not self._fencing)
        self._fencing = True
        self.notify(("fence", collect))
        self.poll()  # a singleton has its answer at once, and no descriptor that would announce it
        if wait:
            self.wait_until(lambda: not self._fencing)

    def get(self, rank: int, key: str, lookup: Lookup = Lookup.PLAIN) -> Any:
        """Return the value that a rank committed under a key, or None if it cannot be had."""
        local = self.is_local(rank)
        if key in self._supplied:
            return self._supplied[key].get(rank)
        if rank == self.rank:
            return self._own.get(key)
        value = self._cached(rank, key, local)
        if value is None:
            self._ask(("get", rank, lookup.value))
            value = self._cached(rank, key, local)
        return value

    def abort(self, status: int, reason: str = "") -> NoReturn:
        """End the whole job with an exit status.

        With no reason, mpirun reports a call of MPI_Abort. A reason is shown in its place.
        """
        flush_streams()
        self.notify(("abort", status, reason))
        os._exit(status & 0xFF)

    def finalize(self) -> None:
        """Tell the launcher that this rank may exit. Call it after the last fence."""
        self._ask(("finalize",))
        self.finalized = True

    def reopen(self) -> None:
        """Start afresh after `finalize`, with no records and a new `shm_dir`. This is collective."""
        self._own, self._staged, self._records = {}, [], {}
        self._ask(("reopen",))
        self.finalized = False
        self.fence()  # after it, no server has a record of the last round

    def request(self, *request: Any) -> Any:
        """Ask something of mpirun, and wait for its reply while messages go on moving."""
        number = next(self._requests)
        self.notify(("request", number, request))
        self.wait_until(lambda: number in self._replies)
        return self._replies.pop(number)

    def notify(self, message: Message) -> None:
        """Send a message that has no answer."""
        with self._lock:
            self._connection.send(message)

    def fileno(self) -> int | None:
        """Return the descriptor on which `poll` has work; a singleton has none."""
        return self._connection.fileno()

    def poll(self) -> None:
        """Handle whatever the server has sent, without waiting."""
        self._read(block=False)

    def _ask(self, request: Message) -> None:
        """Send a request and wait for its answer. The lock keeps two threads' answers apart."""
        with self._lock:
            self._answered = False
            self._connection.send(request)
            self._read_until(lambda: self._answered)
        if self._replies:  # another thread waits for one, and this one has read it
            self.wake()

    def _learn(self, layout: dict[str, Any]) -> None:
        self.hosts = layout["hosts"]
        self._first_ranks: list[int] = layout["first_ranks"]  # of each job
        self._supplied: dict[str, dict[int, Any]] = layout["supplied"]  # key -> rank on this node -> value
        self.node_peers = list(self._supplied[CPUSET])
        self.node_of = memoryview(layout["node_of"]).cast("I")

    def _cached(self, rank: int, key: str, local: bool) -> Any:
        if rank not in self._records:
            return None
        hidden = Scope.REMOTE.value if local else Scope.LOCAL.value
        # Search from the end, because the last put of a key wins.
        for name, scope, value in reversed(marshal.loads(self._records[rank])):
            if name == key and scope != hidden:
                return value
        return None

    def _read_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._read(block=True)

    def _read(self, block: bool) -> None:
        with self._lock:
            for message in self._connection.receive(block):
                self._handle(message)

    def _handle(self, message: Message) -> None:
        match message:
            case ("fenced", records):
                self._records.update(records)
                self._fencing = False
            case ("answer", records):
                self._records.update(records)
                self._answered = True
            case ("layout", layout):
                self._learn(layout)
                self._answered = True
            case ("reopened", shm_dir):
                self.shm_dir = shm_dir
                self._answered = True
            case ("welcome", job):  # a singleton has been given a daemon
                self.session = job["session"]
            case ("reply", number, value):
                self._replies[number] = value
            case _:
                self.on_notice(message)


def name_among(first_ranks: list[int], rank: int) -> tuple[int, int]:
    """Return the number of a rank's job, counted from 1, and its rank in that job's world."""
    number = bisect_right(first_ranks, rank)
    return number, rank - first_ranks[number - 1]


def new_identity() -> dict[str, Any]:
    """Make up the number and the secret of a new universe."""
    return {"id": int.from_bytes(os.urandom(2), "little"), "secret": os.urandom(32)}


def flush_streams() -> None:
    """Flush what a program printed, before an exit that skips the interpreter's own clean-up."""
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            if stream is not None:
                stream.flush()
        except (OSError, ValueError):  # the program closed it, or nobody reads it any more
            continue
