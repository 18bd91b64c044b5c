"""Where commands are: within an installation as `main.install` lays it out, and on a search path."""

import os
import sys

DAEMON = "mpibed-daemon"
PYTHONS = ("python", "python3")


def installed(command: str) -> str:
    """Return the path of a command of the installation that this process was started from."""
    libexec = os.path.dirname(os.path.realpath(sys.argv[0]))
    return os.path.join(os.path.dirname(libexec), "bin", command)


def find_executable(name: str, search_path: str) -> str | None:
    """Look a command up as a shell does."""
    candidates = [name] if "/" in name else [os.path.join(each, name) for each in search_path.split(":")]
    found = (path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK))
    return next(map(os.path.abspath, found), None)
