"""The entry point through which Slurm starts each task of srun. Its arguments are the task's command.

It reports the task to `launch.step`, runs it with the variables of the answer, and ends as the task did.
"""

import _socket
import os
import resource
import signal
import time
from contextlib import suppress

from mpibed_runtime.launch.hangs import activity
from mpibed_runtime.launch.processes import STEP_VARIABLE
from mpibed_runtime.launch.session import new_session_path, remove_tree
from mpibed_runtime.pmix.loop import Loop, MessageLink
from mpibed_runtime.pmix.wire import Message
from mpibed_runtime.topology import from_environment
from mpibed_runtime.trace import IN_STEP, SITE_VARIABLE

# Slurm sends a signal to every process of a task, so the program gets these without our help.
_OUTLIVED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_SECONDS_FOR_OWN_SIGNAL = 0.25


class _Starter:
    def __init__(self, argv: list[str]) -> None:
        self._argv = argv
        self._loop = Loop()
        self._pid = 0
        self._status: int | None = None
        self._received: set[int] = set()
        connection = _socket.socket(_socket.AF_UNIX)
        connection.connect(os.environ[STEP_VARIABLE])
        fd = connection.detach()
        self._link = MessageLink(self._loop, fd, fd, self._on_message, self._kill)

    def run(self) -> int:
        """Return the task's status, which is negative for a signal."""
        self._loop.on_signals([*_OUTLIVED, signal.SIGCHLD], self._on_signal)
        self._link.send(_introduction())
        self._loop.run_until(lambda: self._status is not None)
        assert self._status is not None
        if -self._status == signal.SIGKILL and signal.SIGKILL not in self._received:
            time.sleep(_SECONDS_FOR_OWN_SIGNAL)  # if it was Slurm's, we do not live to report it
        elif -self._status in _OUTLIVED:
            self._loop.run_until(lambda: -(self._status or 0) in self._received, _SECONDS_FOR_OWN_SIGNAL)
        self._link.send(("ended", self._pid, self._status, -self._status in self._received))
        return self._status

    def _on_message(self, message: Message) -> None:
        if message[0] == "kill":
            self._kill()
        elif self._status is None:
            self._start({**os.environ, **message[1], SITE_VARIABLE: IN_STEP + os.environ["SLURM_PROCID"]})

    def _start(self, environ: dict[str, str]) -> None:
        del environ["MPIBED_TASK_STARTER"]
        defaults = [signal.SIGPIPE, signal.SIGXFSZ]  # Python ignores these; the program must not
        try:
            self._pid = os.posix_spawn(self._argv[0], self._argv, environ, setsigdef=defaults)
        except OSError as error:
            os.write(2, os.fsencode(f"error: execve(): {self._argv[0]}: {error.strerror}\n"))
            self._status = error.errno

    def _kill(self) -> None:
        self._received.add(signal.SIGKILL)
        if self._status is None and self._pid:
            os.kill(self._pid, signal.SIGKILL)
        elif self._status is None:
            self._status = -signal.SIGKILL

    def _on_signal(self, number: int) -> None:
        self._received.add(number)
        if self._status is not None:
            return
        if not self._pid:
            self._status = None if number == signal.SIGCHLD else -number
        elif (reaped := os.waitpid(self._pid, os.WNOHANG))[0]:
            self._status = os.waitstatus_to_exitcode(reaped[1])


def _introduction() -> Message:
    environ = os.environ
    bound = environ.get("MPIBED_BOUND")
    cpus = list(map(int, bound.split(","))) if bound else sorted(from_environment(environ).cpus)
    rank, size = int(environ["SLURM_PROCID"]), int(environ["SLURM_STEP_NUM_TASKS"])
    has_pmix = environ.get("PMIX_NAMESPACE", "").startswith("slurm.pmix.")
    return "task", rank, size, has_pmix, environ["SLURMD_NODENAME"], cpus


def main(argv: list[str]) -> int:
    # With this mark, a task that only computes is seen to make progress, as under mpirun.
    session = new_session_path(os.environ)
    os.mkdir(session, 0o700)
    activity.name_daemon(session)
    status = _Starter(argv).run()
    remove_tree(session)
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no other action
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status
