"""Starts a daemon: on another node through the launch agent, or on this one by forking.

The agent's standard input and output are the link, so mpirun listens on no port and a lost daemon is an end
of file. The daemon opens with `GREETING`; whatever a login script prints before that is ordinary output.
"""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.step import step
from mpibed_runtime.mca.variables import Source, Variables
from mpibed_runtime.pmix.loop import Link, Loop
from mpibed_runtime.pmix.wire import Message, write_all

from .prefix import DAEMON, find_executable, installed
from .processes import close_other_descriptors

GREETING = b"\0mpibed daemon\0"

_AGENT_HELP = "The command that starts a daemon on another node; colons separate alternatives"
_ARGS_HELP = "Further arguments for the launch agent"
_AGENTS = {
    "rsh": Parameter("plm_rsh_agent", "ssh : rsh", _AGENT_HELP, deprecated=("orte_rsh_agent",)),
    "ssh": Parameter("plm_ssh_agent", "ssh : rsh", _AGENT_HELP),
}
_ARGUMENTS = {name: Parameter(f"plm_{name}_args", "", _ARGS_HELP) for name in _AGENTS}


def agent_command(variables: Variables) -> list[str]:
    """Give the words that go before the host's name."""
    parameter = parameter_in_force(_AGENTS, variables)
    for name, *words in filter(None, map(str.split, variables.get(parameter).split(":"))):
        if path := find_executable(name, os.environ.get("PATH", os.defpath)):
            no_x11 = ["-x"] if os.path.basename(name) == "ssh" and not {"-x", "-X"} & set(words) else []
            return [path, *words, *no_x11, *variables.get(parameter_in_force(_ARGUMENTS, variables)).split()]
    raise HelpError(
        "agent-not-found",
        "The launch agent, which starts daemons on other nodes, could not be found:\n\n"
        f"  {parameter.name}: {variables.get(parameter)}\n\nCheck its path, and that it is executable.",
        variables.series.launch.no_agent_status,
    )


@step
def parameter_in_force(parameters: dict[str, Parameter[str]], variables: Variables) -> Parameter[str]:
    """Choose between the plm_rsh and the plm_ssh name of a variable: the one with the stronger source."""
    known = [parameters[name] for name in variables.series.launch.agent_components]
    return max(known, key=lambda parameter: list(Source).index(variables.source(parameter)))


class DaemonProcess:
    """A launch agent or a forked daemon, in a process group of its own, and our pipes to it."""

    def __init__(self, start: Callable[[int, int], int]) -> None:
        their_source, self.sink = os.pipe()
        self.source, their_sink = os.pipe()
        self._pid = start(their_source, their_sink)
        os.close(their_source)
        os.close(their_sink)
        self.status: int | None = None

    def reaped(self) -> bool:
        """Collect the exit status, negative for a signal, if there is one yet."""
        if self.status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            self.status = os.waitstatus_to_exitcode(status) if pid else None
        return self.status is not None

    def kill(self) -> None:
        if not self.reaped():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)
            self.status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])


class DaemonLink(Link):
    """mpirun's hold on one daemon."""

    def __init__(
        self,
        loop: Loop,
        host: str,
        process: DaemonProcess,
        on_message: Callable[["DaemonLink", Message], None],
        on_lost: Callable[["DaemonLink"], None],
    ) -> None:
        self.host = host
        self.process = process
        self.greeted = False
        self._before_greeting = b""
        super().__init__(
            loop, process.source, process.sink, partial(on_message, self), partial(on_lost, self)
        )

    def close(self) -> None:
        self._pass_on(self._before_greeting)
        super().close()

    def _received(self, data: bytes) -> None:
        if not self.greeted:
            before, greeting, data = (self._before_greeting + data).partition(GREETING)
            self.greeted = bool(greeting)
            whole = len(before) if greeting else before.rfind(b"\n") + 1
            self._pass_on(before[:whole])
            self._before_greeting = before[whole:]
        super()._received(data)

    def _pass_on(self, output: bytes) -> None:
        self._before_greeting = b""
        with suppress(OSError):
            write_all(1, output)


def start_remote(command: list[str], host: str, daemon_options: list[str], source: int, sink: int) -> int:
    # The agent hands its arguments to a shell on the other node.
    daemon = "'" + installed(DAEMON).replace("'", "'\\''") + "'"
    try:
        return os.posix_spawn(
            command[0],
            [*command, host, daemon, *daemon_options],
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, source, 0), (os.POSIX_SPAWN_DUP2, sink, 1)],
            setpgroup=0,
            setsigdef=[signal.SIGPIPE],
        )
    except OSError as error:
        text = f"The launch agent {command[0]} could not be run: {error.strerror}."
        raise HelpError("agent-not-run", text) from None


def start_local(serve: Callable[[], NoReturn], source: int, sink: int) -> int:
    if not (pid := os.fork()):
        os.setpgid(0, 0)
        os.dup2(source, 0)
        os.dup2(sink, 1)
        close_other_descriptors()
        serve()
    with suppress(OSError):  # the child does the same, so that neither has to wait for the other
        os.setpgid(pid, pid)
    return pid
