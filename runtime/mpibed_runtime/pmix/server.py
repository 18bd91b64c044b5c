"""A node's PMIx server: admits its ranks, keeps what they commit, and takes them through fences.

It listens on loopback. A connection must open with the job's secret; until then nothing that it sends is
decoded. A record is all that one rank committed, and is opaque here. Messages that are not about the modex
go on to mpirun, with the sender's rank as their second item.
"""

import _socket
import os
from _operator import _compare_digest
from collections.abc import Callable
from typing import Any

from .client import Lookup
from .loop import Link, Loop
from .wire import Message, encode

_MAX_STRANGERS = 64  # beyond one for each rank


class Server:
    def __init__(self, loop: Loop, job: dict[str, Any], send_up: Callable[[Message], None]) -> None:
        self._loop = loop
        self._secret: bytes = job["secret"]
        self._peers: frozenset[int] = frozenset(job["local_peers"])
        self._job = job
        self._programs_run = dict.fromkeys(self._peers, 0)
        self._send_up = send_up
        self._listener = _socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen(_socket.SOMAXCONN)
        self._listener.setblocking(False)
        self.port: int = self._listener.getsockname()[1]
        self._strangers: dict[int, bytes] = {}
        self._links: dict[int, Link] = {}
        #: The process behind each rank that has called MPI_Init and not yet MPI_Finalize.
        self.active: dict[int, int] = {}
        self._committed: dict[int, bytes] = {}
        self._uncollected: set[int] = set()
        self._collected: dict[int, bytes] = {}
        self._fencing: dict[int, bool] = {}
        self._awaiting: dict[int, list[Callable[[dict[int, bytes]], None]]] = {}
        loop.on_readable(self._listener.fileno(), self._accept)

    def drain(self, rank: int) -> None:
        """Handle the last messages of a rank that has exited."""
        while rank in self._links and self._links[rank].read():
            pass

    def broadcast(self, message: Message) -> None:
        data = encode(message)
        for rank in self.active:
            self._links[rank].send_encoded(data)

    def on_fenced(self, records: dict[int, bytes]) -> None:
        """Release the ranks from a fence, with the records that most of them will want."""
        self._collected |= records
        self.broadcast(("fenced", {rank: records[rank] for rank in (0, *self._peers) if rank in records}))

    def on_fetch(self, rank: int, node: int) -> None:
        """Send another node the record of a rank of this one, once there is one."""
        self._when_committed(rank, lambda record: self._send_up(("fetched", rank, node, record)))

    def on_fetched(self, rank: int, record: dict[int, bytes]) -> None:
        for answer in self._awaiting.pop(rank, ()):
            answer(record)

    def _accept(self) -> None:
        try:
            fd, _ = self._listener._accept()  # type: ignore[attr-defined]
        except (BlockingIOError, ConnectionError):
            return
        if len(self._strangers) >= len(self._peers) - len(self._links) + _MAX_STRANGERS:
            self._dismiss(next(iter(self._strangers)))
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
        proof = self._strangers[fd] = self._strangers[fd] + more
        if _compare_digest(proof, self._secret):
            del self._strangers[fd]
            self._admit(fd)
        elif not more or len(proof) == len(self._secret):
            self._dismiss(fd)

    def _dismiss(self, fd: int) -> None:
        del self._strangers[fd]
        self._loop.close(fd)

    def _admit(self, fd: int) -> None:
        connection = _socket.socket(fileno=fd)
        connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        connection.detach()
        link: Link = Link(self._loop, fd, fd, lambda hello: self._greet(link, *hello[1:]), lambda: None)

    def _greet(self, link: Link, rank: int, pid: int) -> None:
        if rank in self.active or rank not in self._peers:
            link.send(("refused",))
            return
        # A wrapper script may run several MPI programs, one after the other. Each starts clean.
        self._programs_run[rank] += 1
        shm_dir = os.path.join(self._job["shm_dir"], str(self._programs_run[rank]))
        os.makedirs(shm_dir, 0o700, exist_ok=True)
        self._committed.pop(rank, None)
        self._links[rank], self.active[rank] = link, pid
        link.on_message = lambda message: self._handle(rank, message)
        link.send(("welcome", {**self._job, "session": self._job["shm_dir"], "shm_dir": shm_dir}))
        self._send_up(("initialized", rank, pid))

    def _handle(self, rank: int, message: Message) -> None:
        match message:
            case ("commit", record):
                self._committed[rank] = record
                self._uncollected.add(rank)
                self.on_fetched(rank, {rank: record})
            case ("fence", collect):
                self._enter_fence(rank, collect)
            case ("get", peer, lookup):
                self._get(peer, Lookup(lookup), lambda record: self._links[rank].send(("answer", record)))
            case ("finalize",):
                del self.active[rank]
                self._send_up(("finalized", rank))
                self._links[rank].send(("answer", {}))
            case (name, *details):
                self._send_up((name, rank, *details))

    def _enter_fence(self, rank: int, collect: bool) -> None:
        self._fencing[rank] = collect
        if len(self._fencing) == len(self._peers):
            fresh = set(self._uncollected) if any(self._fencing.values()) else set()
            self._uncollected -= fresh
            self._fencing.clear()
            self._send_up(("fence", {peer: self._committed[peer] for peer in fresh}))

    def _get(self, peer: int, lookup: Lookup, answer: Callable[[dict[int, bytes]], None]) -> None:
        known = self._committed if peer in self._peers and lookup is not Lookup.OPTIONAL else self._collected
        if peer in known:
            answer({peer: known[peer]})
        elif lookup is not Lookup.PLAIN:
            answer({})
        else:
            if peer not in self._peers and peer not in self._awaiting:
                self._send_up(("fetch", peer))
            self._when_committed(peer, answer)

    def _when_committed(self, rank: int, answer: Callable[[dict[int, bytes]], None]) -> None:
        if rank in self._committed:
            answer({rank: self._committed[rank]})
        else:
            self._awaiting.setdefault(rank, []).append(answer)
