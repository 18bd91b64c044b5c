"""Starts a daemon: on another node through the launch agent, or on this one by forking.

mpirun talks to the daemon over the agent's standard input and output. So it listens on no port, and it sees
a lost daemon as an end of file. The daemon first writes `GREETING`. Anything before that comes from a login
script, and is passed on as ordinary output.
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
from mpibed_runtime.pmix.loop import Loop, MessageLink
from mpibed_runtime.pmix.wire import Message, write_all

from .processes import DAEMON, close_other_descriptors, find_executable, installed

GREETING = b"\0mpibed daemon\0"

_AGENT_HELP = "The command that starts a daemon on another node; colons separate alternatives"
_ARGS_HELP = "Further arguments for the launch agent"
_AGENTS = {
    "rsh": Parameter("plm_rsh_agent", "ssh : rsh", _AGENT_HELP, deprecated=("orte_rsh_agent",)),
    "ssh": Parameter("plm_ssh_agent", "ssh : rsh", _AGENT_HELP),
}
_ARGUMENTS = {name: Parameter(f"plm_{name}_args", "", _ARGS_HELP) for name in _AGENTS}
# Slurm sets this in every job from 23.11 on, so it must not be warned of.
SLURM_ARGUMENTS = Parameter("plm_slurm_args", "", "Arguments for an srun that starts daemons; unused here")


def agent_command(variables: Variables) -> list[str]:
    """Return the launch agent and its arguments: the words that go before the host's name."""
    parameter = parameter_in_force(_AGENTS, variables)
    for alternative in variables.get(parameter).split(":"):
        if not alternative.strip():
            continue
        name, *words = alternative.split()
        path = find_executable(name, os.environ.get("PATH", os.defpath))
        if path is None:
            continue
        # Like Open MPI, turn ssh's X11 forwarding off unless the user has chosen.
        if os.path.basename(name) == "ssh" and "-x" not in words and "-X" not in words:
            words.append("-x")
        arguments = variables.get(parameter_in_force(_ARGUMENTS, variables))
        return [path, *words, *arguments.split()]
    raise HelpError(
        "agent-not-found",
        "The launch agent, which starts daemons on other nodes, could not be found:\n\n"
        f"  {parameter.name}: {variables.get(parameter)}\n\nCheck its path, and that it is executable.",
        variables.series.launch.no_agent_status,
    )


def default_command() -> list[str]:
    """Return the agent that reaches the nodes whatever the variables say."""
    return [find_executable("ssh", os.environ.get("PATH", os.defpath)) or "ssh"]


@step
def parameter_in_force(parameters: dict[str, Parameter[str]], variables: Variables) -> Parameter[str]:
    """Choose between the plm_rsh and the plm_ssh name of a variable: the one with the stronger source."""
    known = [parameters[name] for name in variables.series.launch.agent_components]
    weakest_first = list(Source)
    return max(known, key=lambda parameter: weakest_first.index(variables.source(parameter)))


class DaemonProcess:
    """A launch agent or a forked daemon, in a process group of its own, and our pipes to it.

    `start(source, sink)` starts the process with these as its standard input and output, and returns its id.
    """

    def __init__(self, start: Callable[[int, int], int]) -> None:
        their_source, self.sink = os.pipe()
        self.source, their_sink = os.pipe()
        self._pid = start(their_source, their_sink)
        os.close(their_source)
        os.close(their_sink)
        self.status: int | None = None

    def reaped(self) -> bool:
        """Return whether the process has ended. If so, `status` is set; it is negative for a signal."""
        if self.status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid:
                self.status = os.waitstatus_to_exitcode(status)
        return self.status is not None

    def kill(self) -> None:
        if not self.reaped():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)
            _, status = os.waitpid(self._pid, 0)
            self.status = os.waitstatus_to_exitcode(status)


class DaemonLink(MessageLink):
    """mpirun's link to one daemon. `greeted` says whether the daemon itself has been heard from."""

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
            # An unfinished line is held back, because it may end in the first bytes of the greeting.
            complete = len(before) if greeting else before.rfind(b"\n") + 1
            self._pass_on(before[:complete])
            self._before_greeting = before[complete:]
        super()._received(data)

    def _pass_on(self, output: bytes) -> None:
        self._before_greeting = b""
        with suppress(OSError):
            write_all(1, output)


def start_remote(command: list[str], host: str, daemon_options: list[str], source: int, sink: int) -> int:
    # The path is quoted because the agent hands its arguments to a shell on the other node.
    daemon = "'" + installed(DAEMON).replace("'", "'\\''") + "'"
    try:
        return os.posix_spawn(
            command[0],
            [*command, host, daemon, *daemon_options],
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, source, 0), (os.POSIX_SPAWN_DUP2, sink, 1)],
            setpgroup=0,
            setsigdef=[signal.SIGPIPE],  # Python ignores it, and the agent would inherit that
        )
    except OSError as error:
        text = f"The launch agent {command[0]} could not be run: {error.strerror}."
        raise HelpError("agent-not-run", text) from None


def start_local(serve: Callable[[], NoReturn], source: int, sink: int) -> int:
    pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
        os.dup2(source, 0)
        os.dup2(sink, 1)
        close_other_descriptors()
        serve()
    # Parent and child both set the group, so that it exists whichever of them runs first.
    with suppress(OSError):
        os.setpgid(pid, pid)
    return pid
