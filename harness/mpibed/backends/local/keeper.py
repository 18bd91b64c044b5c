"""The parent of every command on the `local` back end, which sees to it that none outlives the harness.

It is a script, started once per worker with one end of a socket. When the socket closes, for whatever
reason, it kills all its descendants and removes the directories that it made. On Linux it adopts orphans,
so a process cannot escape by `setsid` or a double fork. Elsewhere it finds them by parent and session.

Requests and answers are lines of JSON. A request to start a command carries four descriptors: standard
input, output and error, and a pipe that gets the exit status.
"""

import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_KILL_SECONDS = 10


class Keeper:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._running: dict[int, tuple[subprocess.Popen[bytes], int]] = {}
        self._sessions: set[int] = set()
        self._directories = ExitStack()

    def serve(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        # The keeper must survive these. It handles them, because commands would inherit SIG_IGN.
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            signal.signal(number, lambda *_: None)
        try:
            while True:
                ready, _, _ = select.select([self._channel.fileno(), woken], [], [])
                if woken in ready:
                    os.read(woken, 4096)
                    self._reap()
                if self._channel.fileno() in ready:
                    self._answer(*self._receive())
        except (EOFError, ConnectionError):
            pass
        finally:
            self.release()

    def _receive(self) -> tuple[dict[str, Any], list[int]]:
        line, descriptors, _, _ = socket.recv_fds(self._channel, 1 << 16, 4)
        more = line
        while more and not line.endswith(b"\n"):
            more = self._channel.recv(1 << 16)
            line += more
        if not more:
            raise EOFError
        return json.loads(line), descriptors

    def _answer(self, request: dict[str, Any], descriptors: list[int]) -> None:
        try:
            answer = {"result": getattr(self, request.pop("do"))(*descriptors, **request)}
        except OSError as error:
            answer = {"error": str(error)}
        self._channel.sendall(json.dumps(answer).encode() + b"\n")

    def directory(self, prefix: str, parent: str) -> str:
        """Make a private directory, and lock it to show that it is in use."""
        made = tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
        lock = os.open(made.name, os.O_RDONLY)
        self._directories.callback(os.close, lock)
        self._directories.enter_context(made)
        fcntl.flock(lock, fcntl.LOCK_SH)
        return os.path.realpath(made.name)

    def start(self, *descriptors: int, argv: list[str], cwd: str, env: dict[str, str], group: int) -> None:
        """Start a command in the process group `group`, or if that is 0 in a session of its own."""
        stdin, stdout, stderr, status = descriptors
        try:
            process = subprocess.Popen(
                ["/bin/sh", "-c", 'exec "$@"', "mpibed", *argv],  # sh reports a missing command
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=cwd,
                env=env,
                start_new_session=not group,
                process_group=group or None,
            )
            self._running[process.pid] = (process, os.dup(status))
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        self._sessions.add(process.pid)

    def kill(self) -> None:
        deadline = time.monotonic() + _KILL_SECONDS
        # On Linux orphans become our children. So with no child left, there is no need to search.
        while (self._reap() or sys.platform != "linux") and (victims := self._descendants()):
            if time.monotonic() > deadline:
                raise OSError(f"cannot kill the processes {victims}")
            for pid in victims:
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)
        self._sessions.clear()

    def release(self) -> None:
        with self._directories:
            self.kill()

    def _reap(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid in self._running:
                process, pipe = self._running.pop(pid)
                process.returncode = code = os.waitstatus_to_exitcode(status)
                with suppress(BrokenPipeError):
                    os.write(pipe, bytes([code if code >= 0 else 128 - code]))
                os.close(pipe)

    def _descendants(self) -> list[int]:
        """List them with parents first, so that none lives to report the death of its child."""
        children: dict[int, list[int]] = {}
        for pid, parent in _processes():
            adopted = sys.platform != "linux" and _session(pid) in self._sessions
            children.setdefault(os.getpid() if adopted else parent, []).append(pid)
        found = children.pop(os.getpid(), [])
        for pid in found:  # the list grows as it is walked
            found.extend(children.pop(pid, []))
        return found


def _processes() -> Iterator[tuple[int, int]]:
    """Yield each process with its parent."""
    if sys.platform == "linux":
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                yield int(name), int(file.read().rpartition(b")")[2].split()[1])
    else:
        with subprocess.Popen(["ps", "-axo", "pid=,ppid="], stdout=subprocess.PIPE) as ps:
            rows = [line.split() for line in ps.communicate()[0].splitlines()]
        yield from ((int(pid), int(parent)) for pid, parent in rows if int(pid) != ps.pid)


def _session(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


if __name__ == "__main__":
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    Keeper(socket.socket(fileno=int(sys.argv[1]))).serve()
