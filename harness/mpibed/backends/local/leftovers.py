"""Removes what a keeper left because it was itself killed. A live keeper holds a lock on its directories."""

import fcntl
import os
import re
import shutil
import signal
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

PREFIX = "mpibed-local-"
SHM = "/dev/shm"


def temporary_directory() -> str:
    """Return the user's TMPDIR, or /tmp if PATH, LD_PRELOAD or Open MPI's launcher would split that name."""
    usual = os.path.realpath(tempfile.gettempdir())
    return "/tmp" if re.search(r"[\s:]", usual) else usual


def sweep() -> list[str]:
    """Remove this user's abandoned directories, with the processes of their nodes, and name them."""
    parents = {os.path.realpath(parent) for parent in (temporary_directory(), SHM)}
    return [str(path) for parent in parents for path in Path(parent).glob(f"{PREFIX}*") if _remove(path)]


def _remove(directory: Path) -> bool:
    with suppress(OSError), ExitStack() as stack:
        descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        stack.callback(os.close, descriptor)
        # An empty one may be new, and about to be locked.
        if os.fstat(descriptor).st_uid == os.getuid() and os.listdir(descriptor):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _kill_users_of(directory)
            _open_up(directory)
            shutil.rmtree(directory)
            return True
    return False


def _open_up(directory: Path) -> None:
    """Make every folder writable, since a case may have taken away the permissions that removal needs."""
    directory.chmod(0o700)
    for child in directory.iterdir():
        if child.is_dir() and not child.is_symlink():
            _open_up(child)


def _kill_users_of(directory: Path) -> None:
    """Kill the processes of a directory's nodes. They are found by their environment, so only on Linux."""
    mark = os.fsencode(f"\0MPIBED_SHM={directory}/")
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if mark in b"\0" + environment.read_bytes():
                os.kill(int(environment.parent.name), signal.SIGKILL)
