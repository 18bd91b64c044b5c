"""A command that an agent runs, with its streams and, for `exec`, the user's terminal."""

import itertools
import os
import selectors
import signal
import termios
import time
import tty
from collections.abc import Sequence
from contextlib import suppress

from mpibed.backends.base import RunningCommand, Sink, Stream
from mpibed.backends.base.agent.wire import Message
from mpibed.backends.base.injector import Injector
from mpibed.backends.base.link import Links
from mpibed.support.errors import TestbedError

_INPUT_BYTES = 1 << 15  # in flight at a time, so that sending never blocks
_RESIZE_SECONDS = 0.25
_numbers = itertools.count()


def _read_interrupts_as_input() -> None:
    """Make Ctrl-C end a line, so that it can be passed to a command that has pipes and no terminal."""
    modes = termios.tcgetattr(0)
    modes[tty.LFLAG] &= ~termios.ISIG
    modes[tty.CC][termios.VEOL] = modes[tty.CC][termios.VINTR]
    termios.tcsetattr(0, termios.TCSADRAIN, modes)


class AgentCommand(RunningCommand):
    def __init__(
        self, links: Links, injector: Injector, node: str, argv: Sequence[str], sink: Sink | None, stdin: bool
    ) -> None:
        self._injector = injector
        self._links, self._link = links, links[node]
        self._sink = sink or self._pass_through
        self.reader: Sink | None = None  # sees the output too
        self._number = next(_numbers)
        self._status: int | None = None
        self._modes = termios.tcgetattr(0) if stdin and os.isatty(0) and os.isatty(1) else None
        self._size = termios.tcgetwinsize(0) if self._modes and not sink else None
        self._reading = False
        links.commands[self._number] = self._on_message
        self._send("start", argv=list(argv), stdin=stdin, size=self._size)
        if self._size:
            tty.setraw(0, termios.TCSADRAIN)  # the node's terminal does the echoing, and sends the signals
        elif self._modes:
            _read_interrupts_as_input()
        self._read_input(stdin)

    def wait(self, timeout: float) -> int | None:
        deadline = time.monotonic() + timeout
        while self._status is None:
            self._injector.act()  # on what has come since the last wait
            if self._status is None:
                self._links.pump(min(deadline - time.monotonic(), _RESIZE_SECONDS))
                self._injector.act()
            if self._links.fault:
                raise TestbedError(self._links.fault)
            if self._size and (size := termios.tcgetwinsize(0)) != self._size:
                self._size = size
                self._send("resize", size=size)
            if time.monotonic() >= deadline:
                break
        return self._status

    def release(self) -> None:
        """Give the harness's standard input and terminal back."""
        self._read_input(False)
        if self._modes:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSADRAIN, self._modes)
            self._modes = None

    def _send(self, op: str, data: bytes = b"", **fields: object) -> None:
        self._link.send(op, data, number=self._number, **fields)

    def _on_message(self, message: Message, data: bytes) -> None:
        if message["op"] == "output":
            if self.reader:
                self.reader(message["stream"], data)
            self._sink(message["stream"], data)
        elif message["op"] == "written":
            self._read_input(True)
        else:
            self._status = message["status"]
            self.release()

    def _read_input(self, wanted: bool) -> None:
        if wanted and not self._reading:
            self._links.selector.register(0, selectors.EVENT_READ, self._forward_input)
        elif self._reading and not wanted:
            self._links.selector.unregister(0)
        self._reading = wanted

    def _forward_input(self) -> None:
        self._read_input(False)
        try:
            data = os.read(0, _INPUT_BYTES)
        except OSError:
            data = b""
        if self._modes and not self._size and data.endswith(self._modes[tty.CC][termios.VINTR]):
            self._send("signal", signal=signal.SIGINT)
            self._read_input(True)
        else:
            self._send("input", data)

    def _pass_through(self, stream: Stream, data: bytes) -> None:
        try:
            with open(1 if stream == "stdout" else 2, "wb", closefd=False) as file:
                file.write(data)
        except BrokenPipeError:
            self._send("signal", signal=signal.SIGPIPE)
