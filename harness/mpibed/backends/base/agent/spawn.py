"""Starts a process in a node, as a login there would."""

from __future__ import annotations

import fcntl
import os
import signal
import termios
from collections.abc import Sequence
from contextlib import suppress

from . import HOME

# Python, or whoever started the harness, may have ignored these, and that would last through exec.
_DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)


class Login:
    """Who commands run as, where, and with which environment."""

    def __init__(self) -> None:
        self.uid: int | None = None  # if it is not the agent's own
        self.home = HOME
        self.environment: dict[str, str] = {}

    def hand_over(self, file: str | int) -> None:
        if self.uid is not None:
            os.chown(file, self.uid, self.uid)

    def spawn(self, argv: Sequence[str], streams: Sequence[int]) -> int:
        """Start a process in a session of its own, and close our copies of its streams."""
        try:
            pid = os.fork()
            if pid == 0:
                self._run(argv, streams)
            return pid
        finally:
            for fd in streams:
                os.close(fd)

    def _run(self, argv: Sequence[str], streams: Sequence[int]) -> None:
        """In the child, become the command, or exit as a shell would if that fails. It never returns."""
        status, step = 126, f"enter {self.home} on this node"
        try:
            self._enter(streams)
            step = f"run {argv[0]}"
            os.execvpe(argv[0], list(argv), self.environment)
        except (OSError, ValueError) as error:
            status = 127 if isinstance(error, FileNotFoundError) else 126
            os.write(2, os.fsencode(f"mpibed: cannot {step}: {getattr(error, 'strerror', error)}\n"))
        finally:
            os._exit(status)

    def _enter(self, streams: Sequence[int]) -> None:
        os.setsid()
        for target, fd in enumerate(streams):
            os.dup2(fd, target)
        if os.isatty(0):
            # A plain `ssh NODE COMMAND` hands on its caller's terminal, which stays the caller's.
            with suppress(PermissionError):
                fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        for number in _DEFAULT_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        if self.uid is not None:
            os.setgroups([])
            os.setgid(self.uid)
            os.setuid(self.uid)
        os.chdir(self.home)
