"""The agent's event loop: starting commands, passing on their streams, and watching the node's storage.

A message with the `op` NAME calls the method `do_NAME`. Each gets one `reply` or `failed`, in order, except
those in `_UNANSWERED`. The agent also sends `output`, `written`, `exit` and `fault` as they happen, and
for `fault` commands `request` and `logged`.
"""

from __future__ import annotations

import fcntl
import os
import select
import signal
import socket
import struct
import termios
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from . import ROOT, SHM, SOCKETS, TMPDIR, kernel, ranks, system
from .conditions import Conditions
from .logs import Logs
from .spawn import Login
from .wire import Message, MessageDecoder, encode

_CHUNK = 1 << 16
_LONGEST_COMMAND = 1 << 17  # the kernel's limit for one argument
_WATCH_SECONDS, _FOLLOW_SECONDS = 0.25, 0.02
_WATCHED = {SHM: SHM, TMPDIR: "the disk that holds TMPDIR", ROOT: "the disk that holds the working directory"}
_UNANSWERED = ("start", "input", "resize", "signal", "answer")


class _StartedCommand:
    """A process that the harness asked for, and our ends of its streams."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.pid = 0
        self.outputs: dict[int, str] = {}
        self.input: int | None = None
        self.unwritten = b""


class Agent:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._decoder = MessageDecoder()
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[], object]] = {}
        self._on_exit: dict[int, Callable[[int], None]] = {}
        self._commands: dict[int, _StartedCommand] = {}
        self._listener: socket.socket | None = None
        self._fault: str | None = None
        self._killed: list[int] = []
        self._watched = _WATCHED
        self._asking: dict[int, socket.socket] = {}  # the `fault` commands that wait for their answers
        self._requests = 0
        self._logs = Logs()
        self._is_dying = False
        self.conditions: Conditions | None = None
        self.login = Login()

    def serve(self) -> None:
        """Work until the harness hangs up."""
        wakeup, alarm = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # The kernel gives process 1 only the signals that it handles. So with no handler, a job's SIGINT
        # cannot end the agent.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._watch(wakeup, lambda: self._reap(wakeup))
        self._watch(self._incoming, self._receive)
        with suppress(EOFError, ConnectionError):
            while True:
                events = self._poll.poll(self._tend())
                # A handler may close a descriptor, and the next one reuse its number.
                for fd, handler in [(fd, self._handlers[fd]) for fd, _ in events]:
                    if self._handlers.get(fd) is handler:
                        handler()
                self._check_storage()

    def send(self, op: str, data: bytes = b"", **fields: object) -> None:
        rest = memoryview(encode(op, data, **fields))
        while rest:
            rest = rest[os.write(self._outgoing, rest) :]

    def fail(self, error: OSError) -> None:
        self.send("failed", text=str(error), lacking=isinstance(error, kernel.Lacking))

    def listen(self, plan: Message, node: Message) -> None:
        """Open the node to `ssh` and `fault`. Only the cluster's user can enter the sockets' directory."""
        name = node["name"]
        self.conditions = Conditions(plan, node, self._watch, self._unwatch)
        # A /dev/shm that the case has made small is meant to fill up.
        self._watched = {path: what for path, what in _WATCHED.items() if path != SHM or not node["shm"]}
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        os.chdir(SOCKETS)
        self._listener.bind(name.lower())
        os.chmod(name.lower(), 0o777)
        os.chdir("/")
        self._listener.listen(socket.SOMAXCONN)
        self._watch(self._listener.fileno(), self._accept)
        self._fault = None
        self._killed.clear()

    def stop_listening(self) -> None:
        if self._listener:
            self._close(self._listener.detach())
            self._listener = None
        if self.conditions:
            self.conditions.close()
            self.conditions = None
        self._logs.close()
        while self._asking:
            self._asking.popitem()[1].close()

    def forget_commands(self) -> None:
        """Drop what is left of commands that have all been killed."""
        while self._commands:
            for fd in self._commands.popitem()[1].outputs:
                self._close(fd)

    def do_configure(self, message: Message, data: bytes) -> None:
        self.login.environment, self.login.home = message["environment"], message["home"]

    def do_start(self, message: Message, data: bytes) -> None:
        command = self._commands[message["number"]] = _StartedCommand(message["number"])
        size = message["size"]  # of the user's terminal, if the command is to have one
        theirs = self._open_terminal(command, size) if size else self._open_pipes(command)
        for fd in theirs:
            self.login.hand_over(fd)  # so that it can reopen them, as `echo >/dev/stderr` does
        if command.input is not None:
            os.set_blocking(command.input, False)
        if not message["stdin"]:
            self._close_input(command)
            os.close(theirs[0])
            theirs[0] = os.open(os.devnull, os.O_RDONLY)
        for fd in command.outputs:
            os.set_blocking(fd, False)
            self._watch(fd, partial(self._forward, command, fd))
        command.pid = self.login.spawn(message["argv"], theirs)
        self._on_exit[command.pid] = lambda status: self._finish(command, status)

    def do_input(self, message: Message, data: bytes) -> None:
        """Write to a command, or with no data close its input. More comes only after `written`."""
        command = self._commands[message["number"]]
        if not data:
            self._close_input(command)
        elif command.input is not None:
            command.unwritten = data
            self._watch(command.input, lambda: self._feed(command), select.POLLOUT)

    def do_resize(self, message: Message, data: bytes) -> None:
        if (terminal := self._commands[message["number"]].input) is not None:
            termios.tcsetwinsize(terminal, message["size"])

    def do_signal(self, message: Message, data: bytes) -> None:
        self._signal(self._commands[message["number"]].pid, message["signal"])

    def do_kill(self, message: Message, data: bytes) -> None:
        # `kill(-1)` signals every process in sight. As process 1 of a node, the agent sees only that node's.
        # Anywhere else it would kill all of the user's processes.
        if os.getpid() != 1:
            raise PermissionError("the agent is not process 1 of its node, so it will not kill every process")
        with suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)
        with suppress(ChildProcessError):
            while True:
                self._exited(*os.wait())

    def do_kill_node(self, message: Message, data: bytes) -> None:
        """Kill everything as a crash would, so that no `ssh` learns its command's status."""
        self._is_dying = True
        try:
            self.do_kill(message, data)
        finally:
            self._is_dying = False

    def do_ranks(self, message: Message, data: bytes) -> Message:
        return {"ranks": ranks.running()}

    def do_kill_rank(self, message: Message, data: bytes) -> None:
        ranks.kill_with_descendants(message["pid"])

    def do_condition(self, message: Message, data: bytes) -> Message:
        assert self.conditions
        try:
            self.conditions.apply(message)
        except kernel.Lacking as error:
            return {"lacking": str(error)}
        return {}

    def do_answer(self, message: Message, data: bytes) -> None:
        """End a `fault` command."""
        with suppress(OSError), self._asking.pop(message["number"]) as client:
            client.send(bytes([message["status"]]) + data)

    def do_sent(self, message: Message, data: bytes) -> Message:
        return {"sent": system.bytes_sent()}

    def do_killed(self, message: Message, data: bytes) -> Message:
        return {"pids": self._killed}

    def do_check(self, message: Message, data: bytes) -> None:
        self._check_storage()

    def _tend(self) -> float | None:
        """Do what no descriptor calls for, and return the milliseconds until there is more of it."""
        self._forward_logs()
        if not self.conditions:
            return None
        seconds = _FOLLOW_SECONDS if self._logs else _WATCH_SECONDS
        return 1000 * min(seconds, self.conditions.release_packets() or seconds)

    def _forward_logs(self) -> None:
        for number, data in self._logs.news():
            self.send("logged", data, number=number)

    def _receive(self) -> None:
        piece = os.read(self._incoming, 16 * _CHUNK)
        if not piece:
            raise EOFError
        for message, data in self._decoder.feed(piece):
            try:
                reply = getattr(self, f"do_{message['op']}")(message, data)
            except OSError as error:
                self.fail(error)
            else:
                if message["op"] not in _UNANSWERED:
                    self.send("reply", **(reply or {}))

    def _watch(self, fd: int, handler: Callable[[], object], event: int = select.POLLIN) -> None:
        self._handlers[fd] = handler
        self._poll.register(fd, event)

    def _unwatch(self, fd: int) -> None:
        if self._handlers.pop(fd, None):
            self._poll.unregister(fd)

    def _close(self, fd: int) -> None:
        self._unwatch(fd)
        os.close(fd)

    def _check_storage(self) -> None:
        if not self._listener or self._fault:
            return
        for path, what in self._watched.items():
            with suppress(FileNotFoundError):
                usage = os.statvfs(path)
                if not usage.f_bavail:
                    self._fault = f"{what} is full ({usage.f_blocks * usage.f_frsize >> 20} MiB)"
                    self.send("fault", text=self._fault)
                    return

    def _open_pipes(self, command: _StartedCommand) -> list[int]:
        stdin, command.input = os.pipe()
        out, stdout = os.pipe()
        err, stderr = os.pipe()
        command.outputs = {out: "stdout", err: "stderr"}
        return [stdin, stdout, stderr]

    def _open_terminal(self, command: _StartedCommand, size: tuple[int, int]) -> list[int]:
        ours, theirs = os.openpty()
        termios.tcsetwinsize(ours, size)
        command.input, command.outputs = os.dup(ours), {ours: "stdout"}
        return [theirs, os.dup(theirs), os.dup(theirs)]

    def _signal(self, pid: int, number: int) -> None:
        if pid in self._on_exit:
            with suppress(ProcessLookupError):
                os.killpg(pid, number)

    def _reap(self, wakeup: int) -> None:
        os.read(wakeup, _CHUNK)
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                self._exited(*child)

    def _exited(self, pid: int, wait_status: int) -> None:
        code = os.waitstatus_to_exitcode(wait_status)
        if code == -signal.SIGKILL:
            self._killed.append(pid)
        if report := self._on_exit.pop(pid, None):
            report(code if code >= 0 else 128 - code)

    def _forward(self, command: _StartedCommand, fd: int) -> int:
        """Send on one piece of output, and return its size."""
        try:
            data = os.read(fd, _CHUNK)
        except BlockingIOError:
            return 0
        except OSError:  # a terminal gives EIO, and not an empty read, once its other side is closed
            data = b""
        if data:
            self.send("output", data, number=command.number, stream=command.outputs[fd])
        else:
            del command.outputs[fd]
            self._close(fd)
        return len(data)

    def _forward_waiting(self, command: _StartedCommand) -> None:
        for fd in list(command.outputs):
            # Send only what is there now. A process in the background might go on writing for ever.
            (waiting,) = struct.unpack("i", fcntl.ioctl(fd, termios.FIONREAD, bytes(4)))
            left = max(waiting, _CHUNK)
            while left > 0 and (size := self._forward(command, fd)):
                left -= size

    def _finish(self, command: _StartedCommand, status: int) -> None:
        self._forward_waiting(command)
        self._close_input(command)
        self.send("exit", number=command.number, status=status)

    def _feed(self, command: _StartedCommand) -> None:
        assert command.input is not None
        try:
            command.unwritten = command.unwritten[os.write(command.input, command.unwritten) :]
        except BlockingIOError:
            return
        except OSError:
            self._close_input(command)
            return
        if not command.unwritten:
            self._unwatch(command.input)
            self.send("written", number=command.number)

    def _close_input(self, command: _StartedCommand) -> None:
        if command.input is not None:
            self._close(command.input)
            command.input = None

    def _accept(self) -> None:
        assert self._listener
        client = self._listener.accept()[0]
        self._watch(client.fileno(), lambda: self._run_for(client))

    def _pass_on_request(self, client: socket.socket, words: bytes) -> None:
        # What was printed before `fault --when` must reach the harness first, or it would set the fault off.
        for command in self._commands.values():
            self._forward_waiting(command)
        self._forward_logs()
        if b"\0--when" in words:
            self._logs.follow_output_of(client)
        self._unwatch(client.fileno())
        self._requests += 1
        self._asking[self._requests] = client
        self.send("request", words, number=self._requests)

    def _run_for(self, client: socket.socket) -> None:
        """Run the command of an `ssh` stand-in on the streams that it sent, and answer with the status."""
        try:
            command, streams, _, _ = socket.recv_fds(client, _LONGEST_COMMAND, 3)
        except OSError:
            command, streams = b"", []
        for fd in streams:
            os.set_inheritable(fd, False)
        if command.endswith(b"\0") and not streams:
            self._pass_on_request(client, command)
            return
        if len(streams) != 3:
            for fd in (*streams, client.detach()):
                self._close(fd)
            return
        pid = self.login.spawn(["bash", "-c", os.fsdecode(command)], streams)

        def answer(status: int) -> None:
            if not self._is_dying:
                with suppress(OSError):
                    client.send(bytes([status]))
            self._close(client.detach())

        def hang_up() -> None:
            self._unwatch(client.fileno())
            self._signal(pid, signal.SIGHUP)

        self._on_exit[pid] = answer
        self._watch(client.fileno(), hang_up)
