"""What is special to commands that the user watches: `mpibed shell` and `mpibed exec`."""

import os
import shlex
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mpibed.backends.base import File, Nodes, RunningCommand
from mpibed.results.evidence import SCRIPT_NAME

RUN_CASE = "run-case"

_WAIT_SECONDS = 1
_OF_THE_TERMINAL = ("TERM", "COLORTERM")


class Shell:
    """The user's shell on the first node, in which the command `run-case` runs the case's script."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._first = nodes.cluster.nodes[0].name
        self.path = (nodes.root / "interactive",)
        self.variables = {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
        script = f'#!/bin/sh\ncd && exec bash "$@" {shlex.quote(str(nodes.root / SCRIPT_NAME))}\n'
        self._plain = self.path[0] / f".{RUN_CASE}"
        nodes.put({self._plain: File(script.encode(), executable=True)})

    def install(self, wrapped: Callable[[Sequence[str]], Sequence[str]]) -> None:
        """Write `run-case`. `wrapped` turns a command into the one that the cluster's scheduler needs."""
        script = f'#!/bin/sh\ncd && exec {shlex.join(wrapped([str(self._plain)]))} "$@"\n'
        self._nodes.put({self.path[0] / RUN_CASE: File(script.encode(), executable=True)})

    def argv(self, command: str | None) -> list[str]:
        # Without --norc, the system's bashrc may reset PATH, and the target's programs would be gone.
        if command is None:
            return ["env", rf"PS1={self._first}:\w\$ ", "bash", "--norc"]
        return ["bash", "--norc", "-c", command]


def wait_at_terminal(command: RunningCommand) -> int:
    """Wait for a command that has the user's streams, for as long as it takes."""
    with _terminal_interrupts_only_the_command():
        while (status := command.wait(_WAIT_SECONDS)) is None:
            pass
    return status


@contextmanager
def _terminal_interrupts_only_the_command() -> Iterator[None]:
    """At a terminal the command gets Ctrl-C itself, and decides whether that ends it."""
    previous = signal.getsignal(signal.SIGINT)
    if os.isatty(0) and os.isatty(1):
        signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
