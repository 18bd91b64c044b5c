"""Finds defects and applies them.

A defect is a module with a `DEFECT`, and its name is the module's, with hyphens. It replaces one step with
the code that the affected releases had. It never prints or fakes a symptom.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Mapping
from typing import Any

from mpibed_runtime.mca.component import import_file
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import P, R, Step

DEFECTS_VARIABLE = "MPIBED_DEFECTS"


class Defect:
    """`affected` holds the ranges of releases that had the bug; a rejected fix was in none."""

    def __init__(
        self,
        *,
        summary: str,
        replaces: Step[P, R],
        by: Callable[P, R],
        affected: tuple[str, ...] = (),
        issue: str | None = None,
    ) -> None:
        self.summary = summary
        self.step: Step[..., Any] = replaces
        self.replacement: Callable[..., Any] = by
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
    if not isinstance(defect, Defect) or not isinstance(defect.step, Step):
        raise HelpError(
            "bad-defect",
            f"{module.__file__} is not a defect. It must set\n"
            "DEFECT = Defect(summary=..., replaces=STEP, by=...), where STEP is a function marked @step.",
        )
    return defect


def apply_defects(environ: Mapping[str, str]) -> None:
    """Put the defects that `MPIBED_DEFECTS` names in the place of their steps, in this process."""
    applied: dict[str, str] = {}
    for name in filter(None, environ.get(DEFECTS_VARIABLE, "").split(os.pathsep)):
        defect = load_defect(name)
        other = applied.setdefault(defect.step.name, name)
        if other != name:
            raise HelpError(
                "conflicting-defects",
                f"The defects {other} and {name} both replace {defect.step.name}. Use one.",
            )
        defect.step.current = defect.replacement
