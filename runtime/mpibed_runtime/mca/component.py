"""Frameworks, and the discovery of their components (opal/mca/base/mca_base_component_find.c).

A component is a module whose `COMPONENT` is a subclass of its framework's base class. It is built in, as
`mpibed_runtime.<framework>.<name>`, or a plug-in `mca_<framework>_<name>.py` in a directory of
`mca_base_component_path`. The variable named after the framework filters components; it does not rank them.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter, verbosity
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.series import Series

C = TypeVar("C")

COMPONENT_PATH = Parameter(
    "mca_base_component_path",
    "",
    "Directories that hold plug-in components, separated by colons",
    deprecated=("mca_component_path",),
)

frameworks: dict[str, Framework[Any]] = {}
"""The frameworks imported so far."""


class Framework(Generic[C]):
    """A framework's variables and components.

    `builtin` gives the components that a series has, in discovery order, and `aliases` their other names.
    A component's module has the component's name, unless `modules` gives another.
    """

    def __init__(
        self,
        name: str,
        base: type[C],
        builtin: Callable[[Series], Sequence[str]],
        *,
        modules: Mapping[str, str] | None = None,
        aliases: Callable[[Series], Mapping[str, str]] = lambda series: {},
    ) -> None:
        self.name = name
        self.base = base
        self._builtin = builtin
        self._modules = modules or {}
        self._aliases = aliases
        self.filter = Parameter(name, "", f"The {name} components to use, or after ^ those to leave out")
        self.verbose = verbosity(f"{name}_base_verbose")
        self.order = Parameter(
            f"{name}_base_discovery_order",
            "",
            f"The {name} components that are found first; this breaks ties",
        )
        self._found: dict[tuple[str, ...], tuple[dict[str, type[C]], list[Bid]]] = {}
        frameworks[name] = self

    def available(self, variables: Variables) -> list[str]:
        """Name every component, in discovery order, whatever the filter says."""
        found = [*self._builtin(variables.series), *self._plug_ins(variables)]
        first = [name for name in self._names(variables.get(self.order), variables) if name in found]
        return list(dict.fromkeys([*first, *found]))  # each name once, where it first appears

    def find(self, variables: Variables) -> tuple[dict[str, type[C]], list[Bid]]:
        """Load the components that pass the filter, in discovery order.

        Also return a bid for each of the others, so that the trace can say why it was left out.
        The answer is kept under all that it depends on, so a forked rank can reuse its daemon's.
        """
        if variables.get(COMPONENT_PATH):  # then it depends on files too
            return self._find(variables)
        key = variables.series.name, variables.get(self.filter), variables.get(self.order)
        if key not in self._found:
            self._found[key] = self._find(variables)
        components, left_out = self._found[key]
        return dict(components), list(left_out)

    def _find(self, variables: Variables) -> tuple[dict[str, type[C]], list[Bid]]:
        available = self.available(variables)
        wanted = self._filtered(available, variables)
        reason = f"left out by {self.name}={variables.get(self.filter)}"
        return (
            {name: self.load(name, variables) for name in wanted},
            [Bid(name, None, reason) for name in available if name not in wanted],
        )

    def load(self, name: str, variables: Variables) -> type[C]:
        if path := self._plug_ins(variables).get(name):
            module = _import_plug_in(path)
        else:
            builtin = f"mpibed_runtime.{self.name}.{self._modules.get(name, name)}"
            module = sys.modules.get(builtin) or importlib.import_module(builtin)
        component = getattr(module, "COMPONENT", None)
        if not (isinstance(component, type) and issubclass(component, self.base)):
            raise HelpError(
                "bad-component",
                f"{module.__file__} is not a {self.name} component. It must set COMPONENT to a subclass of\n"
                f"{self.base.__module__}.{self.base.__name__}.",
            )
        return component

    def _plug_ins(self, variables: Variables) -> dict[str, str]:
        """Return the file of each plug-in, by its component's name. The first directory wins."""
        if not (directories := variables.get(COMPONENT_PATH)):
            return {}
        prefix = f"mca_{self.name}_"
        found: dict[str, str] = {}
        for directory in filter(os.path.isdir, directories.split(os.pathsep)):
            for file in sorted(os.listdir(directory)):
                if file.startswith(prefix) and file.endswith(".py"):
                    name = file.removeprefix(prefix).removesuffix(".py")
                    found.setdefault(name, os.path.join(directory, file))
        return found

    def _names(self, listed: str, variables: Variables) -> list[str]:
        aliases = self._aliases(variables.series)
        return [aliases.get(name, name) for name in listed.split(",") if name]

    def _filtered(self, available: list[str], variables: Variables) -> list[str]:
        value = variables.get(self.filter)
        excludes = value.startswith("^")
        listed = value.lstrip("^")
        if "^" in listed:
            raise HelpError(
                "framework-param:too-many-negates",
                "A list of components takes one ^, at its start, which negates the whole list.\n"
                f"Write ^a,b to leave out both a and b.\n\n  Framework: {self.name}\n  Value:     {value}",
            )
        names = self._names(listed, variables)
        if excludes or not names:
            return [name for name in available if name not in names]
        for name in names:
            if name not in available:
                raise ComponentNotFound(self.name, name, available, variables.console.host)
        return [name for name in available if name in names]


class ComponentNotFound(HelpError):
    def __init__(self, framework: str, component: str, available: list[str], host: str) -> None:
        super().__init__(
            "find-available:not-valid",
            "A requested component was not found. Check its spelling, and mca_base_component_path\n"
            f"if it is a plug-in.\n\nHost:      {host}\nFramework: {framework}\nComponent: {component}\n"
            f"Available: {', '.join(available)}",
        )
        self.framework = framework
        self.component = component


def _import_plug_in(path: str) -> ModuleType:
    try:
        return import_file(path)
    except Exception as error:
        import traceback

        # Start the traceback in the plug-in, past the frames of the import machinery.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != os.path.abspath(path):
            frames = frames.tb_next
        cause = "".join(traceback.format_exception(type(error), error, frames))
        raise HelpError("bad-component", f"The plug-in {path} does not load.\n\n{cause}") from None


def import_file(path: str) -> ModuleType:
    """Import a plug-in or a user's defect, once."""
    from importlib.util import module_from_spec, spec_from_file_location

    name = "mpibed_plug_in_" + os.path.basename(path).removesuffix(".py")
    if name not in sys.modules:
        spec = spec_from_file_location(name, os.path.abspath(path))
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
