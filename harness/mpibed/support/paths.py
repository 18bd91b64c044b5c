"""Where mpibed keeps its cache and finds the data that it ships with."""

import os
from pathlib import Path
from typing import Literal


def cache_directory() -> Path:
    """Return the user's cache, which may not exist yet: `MPIBED_CACHE`, else `~/.cache/mpibed`."""
    if chosen := os.environ.get("MPIBED_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mpibed"


def bundled(name: Literal["cases", "images"]) -> Path:
    """Return a folder that lies inside the package in a wheel, and at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "bundled" / name
    return installed if installed.is_dir() else package.parent.parent / name
