"""Targets: the MPI installations that a script can run on.

`base` has the interfaces `Target` and `Deployment`. `_real` has what real MPIs share. Every other module here
sets `TARGETS` to its classes of target, and `resolve` asks each class whether a name is its own.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from mpibed.support.errors import UsageError
from mpibed.support.extensions import extension_names

if TYPE_CHECKING:
    from mpibed.targets.base import Target

DEFAULT = "python"


def kinds(likely: str = "") -> Iterator[type[Target]]:
    """Yield the classes of target, importing each module only when its turn comes.

    The module whose name `likely` starts with goes first, so that the others often need no import at all.
    """
    for module in sorted(extension_names(__path__), key=lambda module: not likely.startswith(module)):
        yield from importlib.import_module(f"{__name__}.{module}").TARGETS


def resolve(name: str) -> list[Target]:
    """Return the targets that a name stands for: several for a range of releases."""
    for kind in kinds(name):
        if (targets := kind.parse(name)) is not None:
            return targets
    forms = ", ".join(form for kind in kinds(DEFAULT) for form in kind.forms)
    raise UsageError(f"unknown target '{name}'. Valid forms: {forms}. `mpibed targets` lists the releases")


def every_release(family: str) -> list[Target]:
    """Return what `affected` speaks of, and so what `bisect` and `--record` search."""
    return resolve(f"{family}@>=0")


def resolve_all(names: Iterable[str]) -> list[Target]:
    """Resolve the values of `--target`, in order and without repeats."""
    return list({target.name: target for name in names for target in resolve(name)}.values())


def resolve_one(name: str) -> Target:
    """Resolve a name for a command that works on a single target."""
    targets = resolve(name)
    if len(targets) != 1:
        raise UsageError(f"'{name}' stands for {len(targets)} targets, and this command takes one")
    return targets[0]


def default_targets(defect: str | None) -> list[Target]:
    """Return the green target of a case and, if it has a defect, the red one."""
    green = resolve_one(DEFAULT)
    return [green, green.with_defect(defect)] if defect else [green]
