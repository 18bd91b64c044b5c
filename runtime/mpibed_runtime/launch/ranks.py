"""Starts the ranks of one node: forked from the daemon if it can run their program, else executed."""

import os
import signal
import sys
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.series.launch import LaunchProfile
from mpibed_runtime.trace import Trace, new_job_name

from . import interpreter
from .interpreter import PythonProgram
from .loader import CompiledProgram, examine
from .options import NotModelledError
from .processes import close_other_descriptors, find_executable
from .source import read_source

# A program that depends on the hash seed gets a new interpreter, with a seed of its own, for only this many
# ranks. That is enough to show the dependence, and a new interpreter costs ten times as much as a fork.
_RANKS_WITH_OWN_SEED = 64
_NO_ACCESS, _MAP_PRIVATE = 0, 2


ForkedProgram = PythonProgram | CompiledProgram


class ProgramSettings(NamedTuple):
    """What mpirun tells a daemon about one program."""

    argv: list[str]
    environment: dict[str, str]  # to add to the daemon's own
    directory: str
    must_enter: bool  # if not, a rank starts in HOME on a node that lacks the directory
    search_first: str | None  # --path
    may_fork: bool


class RankProcess(NamedTuple):
    pid: int
    outputs: dict[int, int]  # the daemon's end of the rank's descriptors 1 and 2
    input: int | None  # the daemon's end of its standard input, if it reads mpirun's


class RankProgram:
    """One program of the job, with its directory and executable found on this node.

    `python` and `source` are set if it is a Python program that this process could run by forking, and
    `compiled` if it is a compiled one that a fork could load.
    """

    def __init__(self, settings: ProgramSettings, host: str, profile: LaunchProfile) -> None:
        self._settings = settings
        self._host = host
        self._profile = profile
        self.directory = self._enter_directory()
        self._environ = {**os.environ, **settings.environment, "PWD": self.directory}
        executable = self._find(settings.argv[0])
        if executable is None:
            raise self._not_found()
        self._executable = executable
        self.python: PythonProgram | None = None
        if settings.may_fork:
            self.python = interpreter.parse(self._executable, settings.argv[1:], self._environ, self._find)
        self.source = read_source(self.python) if self.python else None
        self.compiled = None if self.python else self._examine_binary()

    def _examine_binary(self) -> CompiledProgram | None:
        binary = examine(self._executable, self._settings.argv, self._environ)
        if binary.other_mpi:
            error = NotModelledError(f"a program that was linked with another MPI's {binary.other_mpi}")
            Trace(os.environ, new_job_name(), "daemon").unmodelled(error.what)
            raise error
        self._environ |= binary.environment
        return binary.loadable if self._settings.may_fork else None

    def is_forked(self, rank: int) -> bool:
        if self.compiled:
            return True
        if self.source is None or self.source.needs_new_interpreter:
            return False
        seeds_differ = self._environ.get("PYTHONHASHSEED", "random") in ("random", "")
        needs_own_seed = self.source.depends_on_hashes and seeds_differ and rank < _RANKS_WITH_OWN_SEED
        return not needs_own_seed

    def start(
        self,
        rank: int,
        environment: dict[str, str],
        reads_stdin: bool,
        group: int,
        run: Callable[[ForkedProgram], NoReturn],
    ) -> RankProcess:
        """Start one rank in a process group. Without `reads_stdin`, its standard input is empty."""
        os.chdir(self.directory)
        forked = (self.python or self.compiled) if self.is_forked(rank) else None
        if reads_stdin:
            stdin, feed = os.pipe()
        else:
            stdin, feed = os.open(os.devnull, os.O_RDONLY), None
        # A forked Python program sets line buffering itself. Any other needs a terminal.
        from_stdout, stdout = os.pipe() if isinstance(forked, PythonProgram) else _terminal()
        from_stderr, stderr = os.pipe()
        streams = (stdin, stdout, stderr)
        if forked is None:
            pid = self._execute(self._environ | environment, streams, group)
        elif (pid := os.fork()) == 0:
            try:
                self._become_rank(environment, streams, group)
                _show_rank(rank)
                run(forked)
            finally:
                os._exit(1)  # whatever went wrong, a child must not return into the daemon's code
        for fd in streams:
            os.close(fd)
        return RankProcess(pid, {1: from_stdout, 2: from_stderr}, feed)

    def _become_rank(self, environment: dict[str, str], streams: tuple[int, ...], group: int) -> None:
        os.setpgid(0, group)
        for number, fd in enumerate(streams):
            os.dup2(fd, number)
        close_other_descriptors()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.environ.update(self._settings.environment, PWD=self.directory, **environment)

    def _execute(self, environ: dict[str, str], streams: tuple[int, ...], group: int) -> int:
        try:
            return os.posix_spawn(
                self._executable,
                self._settings.argv,
                environ,
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(streams)],
                setpgroup=group,
                setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],  # Python ignores these; the program must not
            )
        except BlockingIOError:  # the node is out of processes, which is not the program's fault
            raise
        except OSError as error:
            raise self._cannot_execute(f"{error.strerror}. A script must open with a valid #! line") from None

    def _enter_directory(self) -> str:
        settings = self._settings
        for directory in (settings.directory, os.environ.get("HOME", "/"), "/"):
            try:
                os.chdir(directory)
            except OSError as error:
                if settings.must_enter:
                    raise HelpError(
                        "wdir-not-found",
                        f"mpirun could not change to the specified working directory: {error.strerror}.\n\n"
                        f"  Working directory: {directory}\n  Node: {self._host}",
                        self._profile.bad_directory_status,
                    ) from None
            else:
                break
        return directory

    def _find(self, name: str) -> str | None:
        # Open MPI looks in the working directory last.
        places = (self._settings.search_first, self._environ.get("PATH", os.defpath), ".")
        return find_executable(name, ":".join(filter(None, places)))

    def _not_found(self) -> HelpError:
        name = self._settings.argv[0]
        if "/" in name:
            return self._cannot_execute("it is not executable" if os.path.exists(name) else "no such file")
        return HelpError(
            "exe-not-found",
            "mpirun was unable to find the specified executable file, and did not launch the job.\n"
            "Check the PATH on that node. The first word that is not an option counts as the program.\n\n"
            f"  Node:       {self._host}\n  Executable: {name}",
            self._profile.not_on_path_status,
        )

    def _cannot_execute(self, cause: str) -> HelpError:
        return HelpError(
            "exe-not-accessible",
            "mpirun was unable to launch the specified application as it could not access\n"
            f"or execute it: {cause}.\n\n  Executable: {self._settings.argv[0]}\n  Node: {self._host}",
            self._profile.not_executable_status,
        )


def _show_rank(rank: int) -> None:
    """Let `fault kill rank:N` find this process. /proc shows only the daemon's environment."""
    if sys.platform == "linux":
        import ctypes  # conda-forge's Python lacks os.memfd_create

        libc = ctypes.CDLL(None)
        # The name stays as a mapping, since a descriptor would be one more than a fresh interpreter has.
        if (fd := libc.memfd_create(f"mpibed-rank {rank}".encode(), 0)) >= 0:
            libc.mmap(None, ctypes.c_size_t(1), _NO_ACCESS, _MAP_PRIVATE, fd, ctypes.c_long(0))
            os.close(fd)


def _terminal() -> tuple[int, int]:
    """Open a terminal for a program's output, as Open MPI does, so that it is flushed at each line."""
    if sys.platform == "darwin":  # poll() does not work on its terminals
        return os.pipe()
    import termios

    try:
        ours, theirs = os.openpty()
    except OSError:
        return os.pipe()
    settings = termios.tcgetattr(theirs)
    settings[1] &= ~termios.OPOST  # the output flags: do not turn "\n" into "\r\n"
    termios.tcsetattr(theirs, termios.TCSANOW, settings)
    return ours, theirs
