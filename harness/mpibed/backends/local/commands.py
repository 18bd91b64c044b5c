"""The harness's side of the keeper: its socket, and the commands that it runs."""

import json
import os
import selectors
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mpibed.backends.base import Environment, RunningCommand, Sink, Stream
from mpibed.support.errors import TestbedError

_LOST = "the process that keeps the local nodes was killed"
_CHUNK = 1 << 16
_PIPE_CHUNKS = 16  # a pipe holds 1 MiB at most


class KeeperLink:
    def __init__(self) -> None:
        self._channel, theirs = socket.socketpair()
        self._answers = self._channel.makefile("rb")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-IS", Path(__file__).with_name("keeper.py"), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # out of reach of a signal to the harness's group
            )
        self.usable = True

    def ask(self, do: str, descriptors: Sequence[int] = (), **arguments: object) -> Any:
        if not self.usable:
            raise TestbedError(_LOST)
        line = json.dumps({"do": do, **arguments}).encode() + b"\n"
        self.usable = False  # an interrupted exchange would leave the two sides out of step
        try:
            sent = socket.send_fds(self._channel, [line], descriptors) if descriptors else 0
            if line[sent:]:
                self._channel.sendall(line[sent:])
            answer = json.loads(self._answers.readline())
        except (OSError, ValueError):
            raise TestbedError(_LOST) from None
        self.usable = True
        if "error" in answer:
            raise TestbedError(f"the local back end failed: {answer['error']}")
        return answer["result"]

    def close(self) -> bool:
        """Have the keeper clean up and end. Say whether it lived to do so."""
        self.usable = False
        self._answers.close()
        self._channel.close()
        return self._process.wait() == 0


class LocalCommand(RunningCommand):
    def __init__(
        self,
        keeper: KeeperLink,
        argv: Sequence[str],
        cwd: str,
        env: Environment,
        sink: Sink | None,
        stdin: bool,
        fault: Callable[[], str | None],
    ) -> None:
        self._fault = fault
        self._sink = sink
        self._status: int | None = None
        self._selector = selectors.PollSelector()
        with ExitStack() as theirs:
            source = 0 if stdin else theirs.enter_context(open(os.devnull, "rb")).fileno()
            outputs = [self._pipe("stdout", theirs), self._pipe("stderr", theirs)] if sink else [1, 2]
            status_pipe = self._pipe(None, theirs)
            descriptors = [source, *outputs, status_pipe]
            # Only the harness's own process group may read from the terminal.
            group = os.getpgrp() if stdin and os.isatty(0) else 0
            try:
                keeper.ask("start", descriptors, argv=list(argv), cwd=cwd, env=env, group=group)
            except BaseException:
                self.close()
                raise

    def _pipe(self, stream: Stream | None, theirs: ExitStack) -> int:
        read, write = os.pipe()
        os.set_blocking(read, False)
        self._selector.register(read, selectors.EVENT_READ, stream)
        theirs.callback(os.close, write)
        return write

    def wait(self, timeout: float) -> int | None:
        deadline = time.monotonic() + timeout
        while self._status is None:
            for key, _ in self._selector.select(max(0, deadline - time.monotonic())):
                self._read(key)
            if time.monotonic() >= deadline:
                break
        for key in list(self._selector.get_map().values()):
            # A background process may write for ever, so take no more than a pipe can have held.
            for _ in range(_PIPE_CHUNKS):
                if key.data is None or not self._read(key):
                    break
        if self._status is None and (fault := self._fault()):
            raise TestbedError(fault)
        return self._status

    def _read(self, key: selectors.SelectorKey) -> bool:
        """Take a piece of output, or the status from the pipe that has no stream. Say if more may follow."""
        try:
            data = os.read(key.fd, _CHUNK)
        except BlockingIOError:
            return False
        if key.data is None:
            if not data:
                raise TestbedError(_LOST)
            self._status = data[0]
        elif data and self._sink:
            self._sink(key.data, data)
            return True
        self._selector.unregister(key.fd)
        os.close(key.fd)
        return False

    def close(self) -> None:
        for descriptor in list(self._selector.get_map()):
            os.close(self._selector.unregister(descriptor).fd)
