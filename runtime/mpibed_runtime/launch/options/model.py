"""What a command line asks of mpirun."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from mpibed_runtime.launch.options.scanner import Option
from mpibed_runtime.mca.help import HelpError

_DISPLAYS = {"display-allocation": "allocation", "display-map": "map", "report-bindings": "bind"}


class NotModelledError(HelpError):
    """Something that real mpirun does and the runtime does not."""

    def __init__(self, what: str) -> None:
        text = f"The Python runtime refuses this as not modelled: {what}.\nUse a real release as the target."
        super().__init__("not-modelled", text)
        self.what = what


class Program(NamedTuple):
    """One program of the job, with the options that stand before it."""

    argv: tuple[str, ...]
    ranks: int | None = None  # -n; None is as many as fit
    hosts: tuple[str, ...] = ()  # the value of each --host
    hostfile: str | None = None
    exports: tuple[str, ...] = ()  # the value of each -x: NAME or NAME=VALUE
    directory: str | None = None  # --wdir
    path: str | None = None  # --path: searched for the program before PATH
    own_exports: tuple[str, ...] = ()  # NAME=VALUE for this program alone, from the info of a spawn


class Options(NamedTuple):
    """A whole command line. `programs` is empty only with `help` or `version`."""

    programs: tuple[Program, ...]
    given: tuple[Option, ...]  # every option in order; `launch.rmaps` reads those of placement from here
    mca: Mapping[str, str]  # --mca
    launcher_mca: Mapping[str, str]  # --prtemca
    pmix_mca: Mapping[str, str]  # --pmixmca
    tune: tuple[str, ...]
    timeout: int | None
    stdin: str  # a rank, "all" or "none"
    prefix: str | None
    tag_output: bool
    timestamp_output: bool
    merge_stderr: bool
    allow_run_as_root: bool
    quiet: bool
    help: bool
    version: bool
    do_not_launch: bool  # see `launch.rmaps.launches`, which also reads the variables
    displays: frozenset[str]  # of "allocation", "map" and "bind"

    def value(self, name: str) -> str | None:
        """Return the last value of an option, "" if it takes none, or None if it was not given."""
        for option in reversed(self.given):
            if option.name == name:
                return "".join(option.values)
        return None


def displays_among(names: Container[str]) -> frozenset[str]:
    """Return the displays that the options of these names ask for."""
    return frozenset(display for name, display in _DISPLAYS.items() if name in names)
