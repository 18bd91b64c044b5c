"""The agent's ends of the streams of a command that the harness has started."""

from __future__ import annotations

import fcntl
import os
import select
import struct
import termios
from collections.abc import Callable
from functools import partial

from .poller import Poller

_CHUNK = 1 << 16


class Streams:
    def __init__(self, number: int, poller: Poller, send: Callable[..., None]) -> None:
        self._number, self._poller, self._send = number, poller, send
        self._outputs: dict[int, str] = {}
        self._input: int | None = None
        self._unwritten = b""

    def open(self, size: tuple[int, int] | None, stdin: bool, hand_over: Callable[[int], None]) -> list[int]:
        """Return the command's three ends. `size` is that of its terminal, if it is to have one."""
        theirs = self._open_terminal(size) if size else self._open_pipes()
        for fd in theirs:
            hand_over(fd)  # so that it can reopen them, as `echo >/dev/stderr` does
        if self._input is not None:
            os.set_blocking(self._input, False)
        if not stdin:
            self._close_input()
            os.close(theirs[0])
            theirs[0] = os.open(os.devnull, os.O_RDONLY)
        for fd in self._outputs:
            os.set_blocking(fd, False)
            self._poller.watch(fd, partial(self._forward, fd))
        return theirs

    def write(self, data: bytes) -> None:
        """Write to the command, or with no data close its input. More comes only after `written`."""
        if not data:
            self._close_input()
        elif self._input is not None:
            self._unwritten = data
            self._poller.watch(self._input, self._feed, select.POLLOUT)

    def resize(self, size: tuple[int, int]) -> None:
        if self._input is not None:
            termios.tcsetwinsize(self._input, size)

    def finish(self, status: int) -> None:
        self.forward_waiting()
        self._close_input()
        self._send("exit", number=self._number, status=status)

    def drop(self) -> None:
        for fd in self._outputs:
            self._poller.close(fd)

    def _open_pipes(self) -> list[int]:
        stdin, self._input = os.pipe()
        out, stdout = os.pipe()
        err, stderr = os.pipe()
        self._outputs = {out: "stdout", err: "stderr"}
        return [stdin, stdout, stderr]

    def _open_terminal(self, size: tuple[int, int]) -> list[int]:
        ours, theirs = os.openpty()
        termios.tcsetwinsize(ours, size)
        self._input, self._outputs = os.dup(ours), {ours: "stdout"}
        return [theirs, os.dup(theirs), os.dup(theirs)]

    def _forward(self, fd: int) -> int:
        """Send on one piece of output, and return its size."""
        try:
            data = os.read(fd, _CHUNK)
        except BlockingIOError:
            return 0
        except OSError:  # a terminal gives EIO, and not an empty read, once its other side is closed
            data = b""
        if data:
            self._send("output", data, number=self._number, stream=self._outputs[fd])
        else:
            del self._outputs[fd]
            self._poller.close(fd)
        return len(data)

    def forward_waiting(self) -> None:
        for fd in list(self._outputs):
            # Send only what is there now. A process in the background might go on writing for ever.
            (waiting,) = struct.unpack("i", fcntl.ioctl(fd, termios.FIONREAD, bytes(4)))
            left = max(waiting, _CHUNK)
            while left > 0 and (size := self._forward(fd)):
                left -= size

    def _feed(self) -> None:
        assert self._input is not None
        try:
            self._unwritten = self._unwritten[os.write(self._input, self._unwritten) :]
        except BlockingIOError:
            return
        except OSError:
            self._close_input()
            return
        if not self._unwritten:
            self._poller.unwatch(self._input)
            self._send("written", number=self._number)

    def _close_input(self) -> None:
        if self._input is not None:
            self._poller.close(self._input)
            self._input = None
