"""Targets by name. The real releases are imported only when one is asked for."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mpibed.support.errors import UsageError

if TYPE_CHECKING:
    from mpibed.targets.base import Target

FORMS = "python, python@SERIES, python@RELEASE, python+DEFECT, openmpi@RELEASE, openmpi:PREFIX, system"


def resolve(name: str) -> list[Target]:
    """Return the targets that a name stands for: several for a range of releases."""
    if name.startswith("python"):
        module = "python"
    elif name.startswith("openmpi") or name == "system":
        module = "openmpi"
    else:
        raise UsageError(f"unknown target '{name}'. Valid forms: {FORMS}. `mpibed targets` lists them")
    targets: list[Target] = importlib.import_module(f"{__name__}.{module}").resolve(name)
    return targets


def resolve_all(names: Iterable[str]) -> list[Target]:
    """Resolve the values of `--target`, in order and without repeats."""
    return list({target.name: target for name in names for target in resolve(name)}.values())


def resolve_one(name: str) -> Target:
    """Resolve a name for a command that works on a single target."""
    targets = resolve(name)
    if len(targets) != 1:
        raise UsageError(f"'{name}' stands for {len(targets)} targets, and this command takes one")
    return targets[0]
