"""Finds defects and applies them.

A defect is a module with a `DEFECT`, and its name is the module's, with hyphens. It puts the code that
the affected releases had in the place of some steps, or around them. It never prints or fakes a symptom.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from mpibed_runtime.mca.component import import_file
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import Step

DEFECTS_VARIABLE = "MPIBED_DEFECTS"

Patches = Mapping[Step[..., Any], Callable[..., Any]]


class Defect:
    """A bug, as changes to steps.

    `replaces` is one step, with its replacement in `by`, or a mapping from steps to their replacements.
    `wraps` maps steps to functions that get the inner function first, and then the step's own arguments.
    `affected` holds the ranges of releases that had the bug; a rejected fix was in none.
    """

    def __init__(
        self,
        *,
        summary: str,
        replaces: Step[..., Any] | Patches | None = None,
        by: Callable[..., Any] | None = None,
        wraps: Patches | None = None,
        affected: tuple[str, ...] = (),
        issue: str | None = None,
    ) -> None:
        self.summary = summary
        self.replaces: Mapping[Any, Any] = replaces if isinstance(replaces, Mapping) else {}
        if by or (replaces and not self.replaces):
            self.replaces = {replaces: by}
        self.wraps: Patches = wraps or {}
        self.affected = (affected,) if isinstance(affected, str) else affected
        self.issue = issue


def defect_names() -> list[str]:
    """Name the built-in defects, importing none."""
    stems = (
        file.removesuffix(".py") for file in os.listdir(os.path.dirname(__file__)) if file.endswith(".py")
    )
    return sorted(stem.replace("_", "-") for stem in stems if stem not in ("__init__", "registry"))


def load_defect(name: str) -> Defect:
    """Load a built-in defect by its name, or a user's by the path of its file."""
    if name.endswith(".py"):
        module = import_file(name)
    elif name in defect_names():
        module = importlib.import_module(f"mpibed_runtime.defects.{name.replace('-', '_')}")
    else:
        raise HelpError(
            "unknown-defect", f"There is no defect {name}. Choose from: {', '.join(defect_names())}."
        )
    defect = getattr(module, "DEFECT", None)
    if not isinstance(defect, Defect) or not _patches_steps(defect):
        raise HelpError(
            "bad-defect",
            f"{module.__file__} is not a defect. It must set\n"
            "DEFECT = Defect(summary=..., replaces=STEP, by=FUNCTION), or give `replaces` or `wraps`\n"
            "a mapping {STEP: FUNCTION}. A STEP is a function or a method that is marked @step.",
        )
    return defect


def _patches_steps(defect: Defect) -> bool:
    patches = [*defect.replaces.items(), *defect.wraps.items()]
    return bool(patches) and all(isinstance(step, Step) and callable(patch) for step, patch in patches)


def apply_defects(environ: Mapping[str, str]) -> None:
    """Patch the steps of this process with the defects that `MPIBED_DEFECTS` names.

    A step takes one replacement, and around it any number of wrappers: the first by name is the innermost.
    """
    names = sorted(set(filter(None, environ.get(DEFECTS_VARIABLE, "").split(os.pathsep))))
    defects = {name: load_defect(name) for name in names}
    # A forked rank applies the defects again, so each chain is built anew from the correct function.
    chains: dict[Step[..., Any], Callable[..., Any]] = {}
    replaced_by: dict[Step[..., Any], str] = {}
    for name, defect in defects.items():
        for step, replacement in defect.replaces.items():
            if (other := replaced_by.setdefault(step, name)) != name:
                raise HelpError(
                    "conflicting-defects",
                    f"The defects {other} and {name} both replace {step.name}. Use one.",
                )
            chains[step] = replacement
    for defect in defects.values():
        for step, wrapper in defect.wraps.items():
            chains[step] = partial(wrapper, chains.get(step, step.correct))
    for step, function in chains.items():
        step.current = function
