"""Asks git about the folders that a case copies. With no git, or outside a repository, nothing is ignored."""

import os
import subprocess
from pathlib import Path

_SECONDS = 60


def _git(folder: Path, *arguments: str) -> bytes | None:
    """Return what the command printed, or None if it failed."""
    # A hook's variables would point git at another repository. A file monitor is a program that git runs.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG", "GIT_CEILING"))
    }
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def repository_of(folder: Path) -> Path | None:
    real = folder.resolve()
    return next((each for each in (real, *real.parents) if os.path.exists(each / ".git")), None)


def ignored_in(folder: Path) -> set[Path]:
    """Return the files and folders under a folder that git ignores.

    If git ignores the folder itself, there are none: whoever names it wants what it holds.
    """
    repository = repository_of(folder)
    if repository is None:
        return set()
    real = folder.resolve()
    # Asked from inside, git takes a rule such as `data/*` to match `data/` too.
    if real != repository and _git(real.parent, "check-ignore", "--quiet", f"./{real.name}") is not None:
        return set()
    listing = _git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    names = {os.fsdecode(name) for name in (listing or b"").split(b"\0") if name}
    return set(folder.iterdir()) if "./" in names else {folder / name for name in names}
