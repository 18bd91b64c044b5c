"""A job's directory and process group on one node, and their removal even if the daemon is killed."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress

SHM_VARIABLE = "MPIBED_SHM"
SESSION_PREFIX = "mpibed-job."

# The keeper is a shell that leads the ranks' process group. It waits on a pipe that only the daemon holds
# open, so `read` returns when the daemon dies, however it dies. The keeper then signals its own group (0) and
# removes the directory. It ignores the signals that are meant for the ranks.
_KEEPER = "trap '' HUP INT TERM USR1 USR2; read _; kill -s TERM 0; rm -rf -- \"$1\"; kill -s KILL 0"


def shm_root(environ: Mapping[str, str]) -> str:
    """Return the directory in which this node's jobs keep their shared memory."""
    usual = "/dev/shm" if os.path.isdir("/dev/shm") else environ.get("TMPDIR", "/tmp")
    return environ.get(SHM_VARIABLE, usual)


def new_session_path(environ: Mapping[str, str]) -> str:
    return os.path.join(shm_root(environ), SESSION_PREFIX + os.urandom(8).hex())


def sessions(environ: Mapping[str, str]) -> list[str]:
    """List the directories of the jobs on this node."""
    return [entry.path for entry in os.scandir(shm_root(environ)) if entry.name.startswith(SESSION_PREFIX)]


def remove_tree(path: str) -> None:
    """Remove a directory of our own. Importing shutil for this would cost more than the rest of a daemon."""
    with suppress(OSError):
        for entry in list(os.scandir(path)):
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    remove_tree(entry.path)
                else:
                    os.unlink(entry.path)
        os.rmdir(path)


class Session:
    """A private directory, and one process group for the node's ranks and whatever they start."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.directory = new_session_path(environ)
        read_end, self._lifeline = os.pipe()
        quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
        self.group = os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", _KEEPER, "mpibed-keeper", self.directory],
            {"PATH": os.defpath},
            file_actions=[(os.POSIX_SPAWN_DUP2, read_end, 0), *quiet],
            setpgroup=0,
        )
        os.close(read_end)
        os.mkdir(self.directory, 0o700)

    def signal(self, number: int) -> None:
        """Signal every process of the group.

        The group's id is the keeper's. No other process can get that id until `close` has reaped the keeper.
        """
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.group, number)

    def close(self) -> None:
        # The directory goes first, while the keeper could still take over should this process die. It is
        # removed again at the end, because a rank may have made a file in between.
        remove_tree(self.directory)
        self.signal(signal.SIGKILL)
        os.waitpid(self.group, 0)
        remove_tree(self.directory)
