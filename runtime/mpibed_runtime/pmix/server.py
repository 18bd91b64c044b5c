"""A node's PMIx server: admits its ranks, keeps what they commit, and takes them through fences.

It listens on loopback. A connection must open with mpirun's secret; until then nothing that it sends is
decoded. A record is all that one rank committed, and is opaque here. Messages that are not about the modex
go on to mpirun, with the sender's rank as their second item.
"""

# `socket` and `hmac` are slow to import, so this uses the C modules behind them.
import _socket
import os
from _operator import _compare_digest
from collections.abc import Callable
from typing import Any

from .client import Lookup
from .loop import Loop, MessageLink
from .wire import Message, encode

# A stranger is a connection that has yet to send the secret. This many may wait, plus one for each rank that
# has not connected. Past that the oldest is closed, so that idle connections cannot use up the descriptors.
_MAX_STRANGERS = 64


class _LocalJob:
    """The part of one job that runs on this node."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description
        self.world = range(*description["world"])
        self.peers: list[int] = description["local_peers"]
        self.rounds = dict.fromkeys(self.peers, 0)  # how often each rank has started MPI
        self.collected: dict[int, bytes] = {}  # the records that fences have brought, from any node
        self.uncollected: set[int] = set()  # the ranks that have committed since the last collecting fence
        self.fencing: dict[int, bool] = {}  # rank in the current fence -> whether it wants to collect


class Server:
    """Serves every job that has ranks on this node. `directory` is for their shared memory."""

    def __init__(self, loop: Loop, secret: bytes, directory: str, send_up: Callable[[Message], None]) -> None:
        self._loop = loop
        self._secret = secret
        self._directory = directory
        self._jobs: dict[int, _LocalJob] = {}  # by their first rank
        self._job_of: dict[int, _LocalJob] = {}  # for each rank of this node
        self._send_up = send_up  # to mpirun
        self._listener = _socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen(_socket.SOMAXCONN)
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._strangers: dict[int, bytes] = {}  # descriptor -> what it has sent of the secret
        self._links: dict[int, MessageLink] = {}
        #: The process behind each rank that has called MPI_Init and not yet MPI_Finalize.
        self.active: dict[int, int] = {}
        self._committed: dict[int, bytes] = {}  # the records of this node's ranks
        # rank -> the answers to give once its record is here
        self._awaiting: dict[int, list[Callable[[dict[int, bytes]], None]]] = {}
        loop.on_readable(self._listener.fileno(), self._accept)

    def add_job(self, description: dict[str, Any]) -> None:
        job = _LocalJob(description)
        self._jobs[job.world.start] = job
        self._job_of |= dict.fromkeys(job.peers, job)

    def drain(self, rank: int) -> None:
        """Handle the last messages of a rank that has exited."""
        while rank in self._links and self._links[rank].read():
            pass
        self.active.pop(rank, None)

    def send(self, rank: int, message: Message) -> None:
        self._links[rank].send(message)

    def broadcast(self, message: Message) -> None:
        data = encode(message)
        for rank in self.active:
            self._links[rank].send_encoded(data)

    def on_fenced(self, first_rank: int, records: dict[int, bytes]) -> None:
        """Release a job's ranks from a fence.

        Sending every record to every rank would be slow in a large job. They get those that most ranks read,
        which are rank 0's and their own node's, and they ask for any other.
        """
        job = self._jobs[first_rank]
        job.collected |= records
        popular = {rank: records[rank] for rank in (first_rank, *job.peers) if rank in records}
        data = encode(("fenced", popular))
        for rank in job.peers:
            self._links[rank].send_encoded(data)

    def on_fetch(self, rank: int, host: str) -> None:
        """Send another node the record of a rank of this one, once there is one."""
        self._when_committed(rank, lambda record: self._send_up(("fetched", rank, host, record)))

    def on_fetched(self, rank: int, record: dict[int, bytes]) -> None:
        for answer in self._awaiting.pop(rank, ()):
            answer(record)

    def _accept(self) -> None:
        try:
            fd, _ = self._listener._accept()  # type: ignore[attr-defined]
        except (BlockingIOError, ConnectionError):
            return
        ranks_to_come = len(self._job_of) - len(self._links)
        if len(self._strangers) >= ranks_to_come + _MAX_STRANGERS:
            oldest = next(iter(self._strangers))
            self._dismiss(oldest)
        os.set_blocking(fd, False)
        self._strangers[fd] = b""
        self._loop.on_readable(fd, lambda: self._check_secret(fd))
        self._check_secret(fd)

    def _check_secret(self, fd: int) -> None:
        try:
            more = os.read(fd, len(self._secret) - len(self._strangers[fd]))
        except BlockingIOError:
            return
        except OSError:
            more = b""
        self._strangers[fd] += more
        proof = self._strangers[fd]
        if _compare_digest(proof, self._secret):
            del self._strangers[fd]
            self._admit(fd)
        elif not more or len(proof) == len(self._secret):
            self._dismiss(fd)

    def _dismiss(self, fd: int) -> None:
        del self._strangers[fd]
        self._loop.close(fd)

    def _admit(self, fd: int) -> None:
        # The socket object is needed only to set the option. `detach` keeps it from closing the descriptor.
        connection = _socket.socket(fileno=fd)
        connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        connection.detach()

        def on_hello(message: Message) -> None:
            _, rank, pid = message
            self._greet(link, rank, pid)

        # A lost connection needs no action: the daemon learns of a rank's end by reaping it.
        link = MessageLink(self._loop, fd, fd, on_hello, on_lost=lambda: None)

    def _greet(self, link: MessageLink, rank: int, pid: int) -> None:
        if rank in self.active or rank not in self._job_of:
            link.send(("refused",))
            return
        self._links[rank] = link
        link.on_message = lambda message: self._handle(rank, pid, message)
        directories = {"session": self._directory, "shm_dir": self._begin_round(rank, pid)}
        link.send(("welcome", self._job_of[rank].description | directories))

    def _begin_round(self, rank: int, pid: int) -> str:
        """Note that a rank starts MPI, and return the directory for its shared memory.

        A wrapper script may run several MPI programs one after the other, and a program may open a session
        after it has closed its last. No round may inherit the files or the records of the one before.
        """
        job = self._job_of[rank]
        job.rounds[rank] += 1
        shm_dir = os.path.join(self._directory, f"{job.world.start}.{job.rounds[rank]}")
        os.makedirs(shm_dir, 0o700, exist_ok=True)
        self._committed.pop(rank, None)
        job.uncollected.discard(rank)
        job.collected.clear()
        self.active[rank] = pid
        self._send_up(("initialized", rank, pid))
        return shm_dir

    def _handle(self, rank: int, pid: int, message: Message) -> None:
        match message:
            case ("commit", record):
                self._committed[rank] = record
                self._job_of[rank].uncollected.add(rank)
                self.on_fetched(rank, {rank: record})
            case ("fence", collect):
                self._enter_fence(rank, collect)
            case ("get", peer, lookup):
                self._get(rank, peer, Lookup(lookup))
            case ("finalize",):
                self.active.pop(rank, None)
                self._send_up(("finalized", rank))
                self._links[rank].send(("answer", {}))
            case ("reopen",):
                self.send(rank, ("reopened", self._begin_round(rank, pid)))
            case (name, *details):
                self._send_up((name, rank, *details))

    def _enter_fence(self, rank: int, collect: bool) -> None:
        job = self._job_of[rank]
        job.fencing[rank] = collect
        if len(job.fencing) == len(job.peers):
            fresh = set(job.uncollected) if any(job.fencing.values()) else set()
            job.uncollected -= fresh
            job.fencing.clear()
            self._send_up(("fence", rank, {peer: self._committed[peer] for peer in fresh}))

    def _get(self, rank: int, peer: int, lookup: Lookup) -> None:
        """Answer a rank with a peer's record, now or when it arrives, or with none if it cannot be had."""

        def answer(record: dict[int, bytes]) -> None:
            self.send(rank, ("answer", record))

        # An optional lookup sees only what a fence has collected, even of a rank on this node.
        sees_commits = peer in self._job_of and lookup is not Lookup.OPTIONAL
        known = self._committed if sees_commits else self._job_of[rank].collected
        if peer in known:
            answer({peer: known[peer]})
        elif lookup is not Lookup.PLAIN:
            answer({})
        else:
            already_fetching = peer in self._awaiting
            if peer not in self._job_of and not already_fetching:
                self._send_up(("fetch", peer))
            self._when_committed(peer, answer)

    def _when_committed(self, rank: int, answer: Callable[[dict[int, bytes]], None]) -> None:
        if rank in self._committed:
            answer({rank: self._committed[rank]})
        else:
            self._awaiting.setdefault(rank, []).append(answer)
