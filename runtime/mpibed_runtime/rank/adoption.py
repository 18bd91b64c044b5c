"""Gives a singleton a launcher and a daemon, when it first spawns or uses a port. See `main.dvm`."""

import os
import socket
from contextlib import suppress
from typing import Any

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.launch.processes import DVM, find_executable
from mpibed_runtime.pmix.connection import SocketConnection
from mpibed_runtime.pmix.wire import READ_BYTES, Message, MessageDecoder, encode


class Dvm:
    """The launcher of the job `name`. `identity` is the singleton's, which its TCP listener already uses."""

    def __init__(self, name: str, identity: dict[str, Any]) -> None:
        path = find_executable(DVM, os.environ.get("PATH", os.defpath))
        if path is None:
            raise MpiError(ErrorClass.SPAWN, f"a singleton needs {DVM}, which is beside mpirun, on its PATH")
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(True)  # whatever default timeout the program has set
        with theirs:
            theirs.setblocking(True)
            as_input = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
            pid = os.posix_spawn(path, [path], os.environ, file_actions=as_input)
        with suppress(ChildProcessError):  # the program may reap its children by itself
            os.waitpid(pid, 0)
        self._decoder = MessageDecoder()
        self._inbox: list[Message] = []
        self._socket.sendall(encode((name, identity)))
        match self._next_message():
            case ("port", port):
                self.connection = SocketConnection(port, identity["secret"])
            case _:
                raise MpiError(ErrorClass.SPAWN, "the singleton's launcher failed, for the reason above")

    def wait(self) -> int:
        """Wait until every spawned job has ended, and return the launcher's exit status."""
        _, status = self._next_message()
        return int(status)

    def _next_message(self) -> Message:
        with suppress(ConnectionError):
            while not self._inbox and (data := self._socket.recv(READ_BYTES)):
                self._inbox += self._decoder.feed(data)
        return self._inbox.pop(0) if self._inbox else ("ended", 1)
