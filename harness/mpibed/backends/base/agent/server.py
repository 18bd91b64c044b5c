"""The agent's event loop: it starts commands for the harness and for `ssh`, and watches the node's storage.

A message with the `op` NAME calls the method `do_NAME`. Each gets one `reply` or `failed`, in order, except
those in `_UNANSWERED`. The agent also sends `output`, `written`, `exit` and `fault` as they happen, and
for `fault` commands `request` and `logged`.
"""

from __future__ import annotations

import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

from . import ROOT, SHM, SOCKETS, TMPDIR, kernel, ranks, system
from .conditions import Conditions
from .logs import Logs
from .poller import Poller
from .spawn import Login
from .streams import Streams
from .wire import Message, MessageDecoder, encode

_CHUNK = 1 << 16
_LONGEST_COMMAND = 1 << 17  # the kernel's limit for one argument
_WATCH_SECONDS, _FOLLOW_SECONDS = 0.25, 0.02
_WATCHED = {SHM: SHM, TMPDIR: "the disk that holds TMPDIR", ROOT: "the disk that holds the working directory"}
_UNANSWERED = ("start", "input", "resize", "signal", "answer")


class Agent:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._decoder = MessageDecoder()
        self._poller = Poller()
        self._on_exit: dict[int, Callable[[int], None]] = {}
        self._streams: dict[int, Streams] = {}  # of the commands that the harness started, by their numbers
        self._pids: dict[int, int] = {}  # of the same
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
        self._poller.watch(wakeup, lambda: self._reap(wakeup))
        self._poller.watch(self._incoming, self._receive)
        with suppress(EOFError, ConnectionError):
            while True:
                self._poller.handle(self._tend())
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
        self.conditions = Conditions(plan, node, self._poller)
        # A /dev/shm that the case has made small is meant to fill up.
        self._watched = {path: what for path, what in _WATCHED.items() if path != SHM or not node["shm"]}
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        os.chdir(SOCKETS)
        self._listener.bind(name.lower())
        os.chmod(name.lower(), 0o777)
        os.chdir("/")
        self._listener.listen(socket.SOMAXCONN)
        self._poller.watch(self._listener.fileno(), self._accept)
        self._fault = None
        self._killed.clear()

    def stop_listening(self) -> None:
        if self._listener:
            self._poller.close(self._listener.detach())
            self._listener = None
        if self.conditions:
            self.conditions.close()
            self.conditions = None
        self._logs.close()
        while self._asking:
            self._asking.popitem()[1].close()

    def forget_commands(self) -> None:
        """Drop what is left of commands that have all been killed."""
        self._pids.clear()
        while self._streams:
            self._streams.popitem()[1].drop()

    def do_configure(self, message: Message, data: bytes) -> None:
        self.login.environment, self.login.home = message["environment"], message["home"]

    def do_start(self, message: Message, data: bytes) -> None:
        number = message["number"]
        streams = self._streams[number] = Streams(number, self._poller, self.send)
        theirs = streams.open(message["size"], message["stdin"], self.login.hand_over)
        pid = self._pids[number] = self.login.spawn(message["argv"], theirs)
        self._on_exit[pid] = streams.finish

    def do_input(self, message: Message, data: bytes) -> None:
        self._streams[message["number"]].write(data)

    def do_resize(self, message: Message, data: bytes) -> None:
        self._streams[message["number"]].resize(message["size"])

    def do_signal(self, message: Message, data: bytes) -> None:
        self._signal(self._pids.get(message["number"], 0), message["signal"])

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

    def _accept(self) -> None:
        assert self._listener
        client = self._listener.accept()[0]
        self._poller.watch(client.fileno(), lambda: self._run_for(client))

    def _pass_on_request(self, client: socket.socket, words: bytes) -> None:
        # What was printed before `fault --when` must reach the harness first, or it would set the fault off.
        for streams in self._streams.values():
            streams.forward_waiting()
        self._forward_logs()
        if b"\0--when" in words:
            self._logs.follow_output_of(client)
        self._poller.unwatch(client.fileno())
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
                self._poller.close(fd)
            return
        pid = self.login.spawn(["bash", "-c", os.fsdecode(command)], streams)

        def answer(status: int) -> None:
            if not self._is_dying:
                with suppress(OSError):
                    client.send(bytes([status]))
            self._poller.close(client.detach())

        def hang_up() -> None:
            self._poller.unwatch(client.fileno())
            self._signal(pid, signal.SIGHUP)

        self._on_exit[pid] = answer
        self._poller.watch(client.fileno(), hang_up)
