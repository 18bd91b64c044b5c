"""Where the host's files are in the nodes under `exec`. A name is a path from the cluster's root."""

import os
from pathlib import Path, PurePosixPath

from mpibed.backends.base import agent

HOME = PurePosixPath(agent.HOME).name
OUTSIDE = "host/files"  # what links lead to, each under its full path on the host
WITNESSES = "host/links"


def is_the_nodes_own(path: Path) -> bool:
    """Whether a path means something else to each process or machine, as /dev/stdout does."""
    return path.parts[1:2] in (("dev",), ("proc",), ("sys",)) and not path.is_relative_to("/dev/shm")


class Places:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.outside: set[Path] = set()  # the files and folders that were copied because links lead to them

    def name_of(self, path: Path) -> str:
        if path.is_relative_to(self.directory):
            return str(PurePosixPath(HOME, path.relative_to(self.directory)))
        return str(PurePosixPath(f"{OUTSIDE}{path}"))

    def path_of(self, name: str) -> Path | None:
        """Return the host's path for a name, unless it lies beyond what was copied."""
        place = PurePosixPath(os.path.normpath(name))
        if place.is_relative_to(HOME):
            return self.directory / place.relative_to(HOME)
        if not place.is_relative_to(OUTSIDE):
            return None
        path = Path("/", place.relative_to(OUTSIDE))
        copied = not self.outside.isdisjoint([path, *path.parents])
        return path if copied and not path.is_relative_to(self.directory) else None

    def link_text(self, text: str) -> str:
        """Translate a link that the command made, if it names a copy by its full path."""
        name = text.removeprefix(f"{agent.ROOT}/")
        return str((name != text and self.path_of(name)) or text)
