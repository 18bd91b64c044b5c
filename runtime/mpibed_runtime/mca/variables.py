"""The value of each MCA variable in one process, and where it came from.

From strongest to weakest: the override file, the command line, the environment, `--tune` files, the
parameter files, the default (opal/mca/base/mca_base_var.c). mpirun's command line reaches a rank through
the environment: see `command_line_environment`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from mpibed_runtime.mca.files import read_parameter_file
from mpibed_runtime.mca.help import Console, HelpError
from mpibed_runtime.mca.parameter import Parameter, T, declared

if TYPE_CHECKING:
    from mpibed_runtime.series import Series
    from mpibed_runtime.trace import Trace

PREFIX = "OMPI_MCA_"
# OMPI_MCA_SOURCE_<name> tells a rank that OMPI_MCA_<name> came from mpirun's command line.
_SOURCE_MARK = "SOURCE_"

PARAM_FILES = Parameter(
    "mca_base_param_files",
    "",
    "Parameter files, strongest first, in place of the user's and the site's; `none` reads no file",
    deprecated=("mca_param_files",),
)
TUNE_FILES = Parameter("mca_base_envar_file_prefix", "", "The files given to --tune, separated by commas")


class Source(StrEnum):
    """Where a value came from, from weakest to strongest. SET is a value that the runtime itself has set."""

    DEFAULT = "default"
    FILE = "file"
    ENVIRONMENT = "environment"
    COMMAND_LINE = "command line"
    SET = "set"
    OVERRIDE = "override"


class Setting(NamedTuple):
    """The text that a variable was given, before it is parsed."""

    text: str
    source: Source
    file: str | None = None

    @property
    def origin(self) -> str:
        return f"{self.source} ({self.file})" if self.file else self.source.value


def command_line_environment(values: Mapping[str, str], prefix: str = PREFIX) -> dict[str, str]:
    """Give the environment that carries `--mca` options to another process, with their source."""
    environment = {prefix + name: value for name, value in values.items()}
    return environment | {prefix + _SOURCE_MARK + name: "COMMAND_LINE" for name in values}


class Variables:
    """Finds the values of parameters, in an environment and in the files that it names.

    A variable may be in the environment under any of `prefixes`. If it is under several, the last one wins.
    """

    def __init__(
        self,
        environ: Mapping[str, str],
        series: Series,
        console: Console,
        prefixes: tuple[str, ...] = (PREFIX,),
    ) -> None:
        self.series = series
        self.console = console
        self._values: dict[str, tuple[Any, Setting | None]] = {}  # a cache, by the parameter's main name
        self._overrides: dict[str, Setting] = {}
        self.settings: dict[str, Setting] = {}
        for prefix in prefixes:
            self.settings |= _from_environment(environ, prefix)
        self._read_files(environ)

    def get(self, parameter: Parameter[T]) -> T:
        # Look in the cache here too, which saves a call once the value is known.
        resolved = self._values.get(parameter.name) or self._resolved(parameter)
        value: T = resolved[0]
        return value

    def setting(self, parameter: Parameter[T]) -> Setting | None:
        """Give the setting in force, or None if the variable has its default."""
        return self._resolved(parameter)[1]

    def source(self, parameter: Parameter[T]) -> Source:
        setting = self.setting(parameter)
        return setting.source if setting else Source.DEFAULT

    def set(self, parameter: Parameter[T], value: T) -> None:
        self._values[parameter.name] = value, Setting(str(value), Source.SET)

    def undeclared(self) -> list[str]:
        """List the names that are set, but that no module imported so far declares."""
        return [name for name in self.settings | self._overrides if name not in declared]

    def record(self, trace: Trace) -> None:
        """Record every variable that was set, with its source."""
        for name, setting in (self.settings | self._overrides).items():
            trace.variable(name, setting.text, setting.origin)

    def _resolved(self, parameter: Parameter[T]) -> tuple[Any, Setting | None]:
        if parameter.name not in self._values:
            setting = self._strongest(parameter)
            value = self._parse(parameter, setting) if setting else parameter.default_in(self.series)
            self._values[parameter.name] = value, setting
        return self._values[parameter.name]

    def _strongest(self, parameter: Parameter[T]) -> Setting | None:
        # Open MPI looks synonyms up after the main name, so they win even if their source is weaker.
        given = [self.settings[name] for name in parameter.names if name in self.settings]
        forced = [self._overrides[name] for name in parameter.names if name in self._overrides]
        for name in parameter.deprecated:
            if name in self.settings:
                self._warn_deprecated(name, parameter.name)
        if given and forced:
            self.console.show_help(
                "overridden-param-set",
                "An MCA variable is fixed by the site's override file, so your value is ignored.\n\n"
                f"  Variable:      {parameter.name}\n  Override file: {forced[-1].file}",
            )
        settings = forced or given
        return settings[-1] if settings else None

    def _warn_deprecated(self, name: str, current: str) -> None:
        setting = self.settings[name]
        where = {Source.FILE: "file", Source.COMMAND_LINE: "cli"}.get(setting.source, "env")
        self.console.show_help(
            f"deprecated-mca-{where}",
            "A deprecated MCA variable was set. It still works; please use the new name.\n\n"
            f"  Deprecated variable: {name}\n  Source:              {setting.origin}\n"
            f"  New variable:        {current}",
        )

    def _parse(self, parameter: Parameter[T], setting: Setting) -> T:
        try:
            return parameter.value_of(setting.text, self.series)
        except ValueError as error:
            raise HelpError(
                "invalid-value-enum",
                "An MCA variable was given a value that it does not take.\n\n"
                f"  Variable:     {parameter.name}\n  Value:        {setting.text}\n"
                f"  Source:       {setting.origin}\n  Valid values: {error}",
            ) from None

    def _read_files(self, environ: Mapping[str, str]) -> None:
        listed = self.get(PARAM_FILES)
        if listed == "none":
            return
        usual = [os.path.join(environ["HOME"], ".openmpi", "mca-params.conf")] if "HOME" in environ else []
        if site := environ.get("OPAL_SYSCONFDIR"):
            usual.append(os.path.join(site, "openmpi-mca-params.conf"))
            self._overrides = _from_file(
                os.path.join(site, "openmpi-mca-params-override.conf"), Source.OVERRIDE
            )
        tuned = _paths(self.get(TUNE_FILES))
        for path in tuned:
            if not os.path.isfile(path):
                raise HelpError(
                    "missing-param-file", f"The --tune file {path} does not exist. Check its path."
                )
        # The files are in order of strength, so what is already set wins over each further file.
        for path in tuned + (_paths(listed) or usual):
            self.settings = _from_file(path, Source.FILE) | self.settings


def _paths(listed: str) -> list[str]:
    return [path for path in listed.replace(",", os.pathsep).split(os.pathsep) if path]


def _from_environment(environ: Mapping[str, str], prefix: str) -> dict[str, Setting]:
    values = {key.removeprefix(prefix): environ[key] for key in environ if key.startswith(prefix)}
    settings = {}
    for name, text in values.items():
        if not name.startswith(_SOURCE_MARK):
            source = Source.COMMAND_LINE if _SOURCE_MARK + name in values else Source.ENVIRONMENT
            settings[name] = Setting(text, source)
    return settings


def _from_file(path: str, source: Source) -> dict[str, Setting]:
    try:
        values = read_parameter_file(path).values
    except OSError:
        return {}  # Open MPI passes over a parameter file that it cannot open
    return {name: Setting(text, source, path) for name, text in values.items()}
