"""How a process finds the server of its node, from what the daemon put in its environment."""

import _socket  # `socket` takes several times as long to import, and every rank imports this module
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NoReturn

from mpibed_runtime.mca.help import HelpError

from .client import Client
from .wire import READ_BYTES, Message, MessageDecoder, encode

SERVER_VARIABLE = "MPIBED_PMIX_SERVER"
RANK_VARIABLE = "PMIX_RANK"


def server_environment(port: int, secret: bytes, first_rank: int) -> dict[str, str]:
    """`first_rank` is the number that the job's rank 0 has in the universe."""
    return {SERVER_VARIABLE: f"{port}:{secret.hex()}:{first_rank}"}


def connect(environ: Mapping[str, str]) -> Client:
    port, secret, first_rank = environ[SERVER_VARIABLE].split(":")
    rank = int(first_rank) + int(environ[RANK_VARIABLE])
    try:
        connection = SocketConnection(int(port), bytes.fromhex(secret))
    except OSError as error:
        raise HelpError(
            "no-server",
            f"MPI_Init cannot reach the daemon that started this process: {error.strerror}.\n"
            f"The job has probably ended. To run without mpirun, unset {SERVER_VARIABLE}.",
        ) from None
    connection.send(("hello", rank, os.getpid()))
    answer = connection.greeting()
    if answer[0] == "refused":
        raise HelpError(
            "rank-taken",
            f"Another process has already called MPI_Init as rank {rank}, and has not finalized.\n"
            f"To start an MPI program from within a rank, unset {SERVER_VARIABLE} for it.",
        )
    return Client(connection, rank, answer[1])


class SocketConnection:
    def __init__(self, port: int, secret: bytes) -> None:
        self.on_lost: Callable[[], NoReturn] = _orphaned
        self._socket = _socket.socket()
        self._socket.setblocking(True)  # whatever default timeout the program has set
        self._socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        self._socket.connect(("127.0.0.1", port))
        self._socket.sendall(secret)
        self._decoder = MessageDecoder()
        self._early: list[Message] = []  # those that arrived together with the greeting

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: Message) -> None:
        try:
            self._socket.sendall(encode(message))
        except ConnectionError:
            self.on_lost()

    def greeting(self) -> Message:
        """Wait for the server's first message."""
        messages: list[Message] = []
        while not messages:
            messages = self.receive(block=True)
        first, *self._early = messages
        return first

    def receive(self, block: bool) -> list[Message]:
        if self._early:
            messages, self._early = self._early, []
            return messages
        try:
            data = self._socket.recv(READ_BYTES, 0 if block else _socket.MSG_DONTWAIT)
        except BlockingIOError:
            return []
        except ConnectionError:
            data = b""
        if not data:
            self.on_lost()
        return self._decoder.feed(data)


def _orphaned() -> NoReturn:
    with suppress(OSError):
        os.write(2, b"This rank has lost the daemon of its node, and exits.\n")
    os._exit(1)
