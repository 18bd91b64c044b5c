"""Listening sockets, and the proof that lets a caller in.

A caller opens with a greeting of fixed size: a claim (its rank, the rank that it wants, the interface that it
dialled) and a keyed hash of that claim. The job's secret itself never travels. The claim is read only once
the hash is right, and anything else is closed without a word.

This package imports the C modules behind `socket`, `hashlib` and `hmac`, because those are slow to import.
"""

from __future__ import annotations

import _socket
import errno
from _blake2 import blake2b
from _operator import _compare_digest
from collections.abc import Callable, Iterable
from functools import partial
from struct import Struct
from typing import TYPE_CHECKING

from mpibed_runtime.btl.tcp.addresses import family_of
from mpibed_runtime.btl.transport import fail_for_descriptors, raise_file_limit
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.selection import Declined

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process

CLAIM = Struct("<III")
_PROOF_SIZE = 32
_GREETING_SIZE = CLAIM.size + _PROOF_SIZE
_BACKLOG = 4096
_SPARE_STRANGERS = 64


def greeting(secret: bytes, claim: bytes) -> bytes:
    return claim + blake2b(b"call" + claim, key=secret, digest_size=_PROOF_SIZE).digest()


def answer(secret: bytes, claim: bytes) -> bytes:
    return blake2b(b"answer" + claim, key=secret, digest_size=_PROOF_SIZE).digest()


def new_socket(process: Process, address: str) -> _socket.socket:
    """Open a socket of the family that `address` has."""
    try:
        sock = _socket.socket(family_of(address), _socket.SOCK_STREAM)
    except OSError as error:
        if not raise_file_limit(error):
            fail_for_descriptors(process, error)
        return new_socket(process, address)
    sock.setblocking(False)
    return sock


class Listener:
    """`on_caller(socket, source address, claim)` gets each connection that has proved itself."""

    def __init__(self, process: Process, on_caller: Callable[[_socket.socket, str, bytes], None]) -> None:
        self._process = process
        self._on_caller = on_caller
        self._sockets: list[_socket.socket] = []
        # Callers that have not yet proved themselves, oldest first, with what each has sent so far.
        self._strangers: dict[_socket.socket, bytes] = {}

    def listen(self, address: str, ports: Iterable[int]) -> int:
        """Listen on the first free port of an address, and give it. Raises Declined if there is none."""
        cause = "the range of ports is empty"
        for port in ports:
            sock = new_socket(self._process, address)
            try:
                sock.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
                sock.bind((address, port))
                sock.listen(_BACKLOG)
            except OSError as error:
                sock.close()
                cause = str(error.strerror)
                if error.errno in (errno.EADDRINUSE, errno.EACCES):
                    continue
                break
            self._sockets.append(sock)
            PROGRESS.add_reader(sock.fileno(), partial(self._accept, sock))
            return int(sock.getsockname()[1])
        raise Declined(f"bind() failed: no port available on {address} ({cause})")

    def close(self) -> None:
        for sock in (*self._sockets, *self._strangers):
            PROGRESS.remove_reader(sock.fileno())
            sock.close()

    def _accept(self, listening: _socket.socket) -> None:
        try:
            descriptor, (source, *_) = listening._accept()  # type: ignore[attr-defined]
            sock = _socket.socket(fileno=descriptor)
        except OSError as error:
            if error.errno not in (errno.EMFILE, errno.ENFILE):
                return  # the caller has gone again
            if not raise_file_limit(error):
                if not self._strangers:
                    fail_for_descriptors(self._process, error)
                self._forget(next(iter(self._strangers))).close()
            return
        # Limit the unproved callers, but leave room for every rank of the job to call at the same time.
        if len(self._strangers) >= self._process.pmix.size * len(self._sockets) + _SPARE_STRANGERS:
            self._forget(next(iter(self._strangers))).close()
        sock.setblocking(False)
        self._strangers[sock] = b""
        PROGRESS.add_reader(sock.fileno(), partial(self._hear, sock, source))
        self._hear(sock, source)

    def _hear(self, sock: _socket.socket, source: str) -> None:
        try:
            more = sock.recv(_GREETING_SIZE - len(self._strangers[sock]))
        except BlockingIOError:
            return
        except OSError:
            more = b""
        heard = self._strangers[sock] = self._strangers[sock] + more
        if more and len(heard) < _GREETING_SIZE:
            return
        self._forget(sock)
        claim = heard[: CLAIM.size]
        if _compare_digest(heard, greeting(self._process.pmix.secret, claim)):
            self._on_caller(sock, source, claim)
        else:
            sock.close()

    def _forget(self, sock: _socket.socket) -> _socket.socket:
        PROGRESS.remove_reader(sock.fileno())
        del self._strangers[sock]
        return sock
