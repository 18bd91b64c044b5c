"""Finds the extensions in a package: its targets, back ends or commands. Each is one module or folder.

Nothing lists them by name, so a new one needs no edit elsewhere.
"""

import pkgutil
from collections.abc import Iterable
from typing import NamedTuple


class Diagnosis(NamedTuple):
    """A line of `mpibed doctor`, which each target and back end may add to."""

    subject: str
    works: bool
    detail: str


def extension_names(package_path: Iterable[str]) -> list[str]:
    """Name the extensions, importing none. `base` and private modules hold what they share."""
    names = (module.name for module in pkgutil.iter_modules(package_path))
    return sorted(name for name in names if name != "base" and not name.startswith("_"))
