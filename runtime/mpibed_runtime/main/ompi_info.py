"""`ompi_info`: lists the runtime's components and MCA variables, in Open MPI's two layouts."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from mpibed_runtime.mca.component import frameworks
from mpibed_runtime.mca.help import Console, HelpError, framed
from mpibed_runtime.mca.parameter import Parameter, declared
from mpibed_runtime.mca.variables import Variables, command_line_environment
from mpibed_runtime.rank.catalogue import load_everything
from mpibed_runtime.series import series_of
from mpibed_runtime.topology.node import this_node
from mpibed_runtime.trace import Trace, new_job_name

_TYPES = {bool: "bool", int: "int", str: "string"}


class _Entry(NamedTuple):
    """One name of a variable, and the framework and component that it is listed under."""

    framework: str
    component: str
    name: str
    parameter: Parameter[Any]

    @property
    def synonyms(self) -> list[str]:
        return [name for name in self.parameter.names if name != self.name]


def main(argv: list[str]) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # the reader is often `head` or `grep -q`
    options, unknown = _parser().parse_known_args(argv)
    try:
        if unknown:
            Trace(os.environ, new_job_name(), "ompi_info").unmodelled(f"ompi_info {unknown[0]}")
            raise HelpError("not-modelled", f"ompi_info {unknown[0]} is not modelled. See ompi_info --help.")
        environ = {**os.environ, **command_line_environment(dict(options.mca))}
        variables = Variables(environ, series_of(environ), Console(this_node(environ).name))
        print(*_lines(options, variables), sep="\n")
    except HelpError as error:
        sys.stderr.write(framed(error.text))
        return error.status
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("ompi_info", description="List components and MCA variables.")
    parser.add_argument("-a", "--all", "-all", action="store_true", help="show every component and variable")
    parser.add_argument(
        "--param",
        "--params",
        "-param",
        nargs=2,
        action="append",
        default=[],
        metavar=("FRAMEWORK", "COMPONENT"),
        help="show the variables of these components; either may be `all`",
    )
    parser.add_argument("-l", "--level", help="accepted; variables of every level are shown")
    parser.add_argument("--mca", "-mca", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))
    parser.add_argument("--parsable", "--parseable", action="store_true", help="print colon-separated fields")
    parser.add_argument("-V", "--version", action="store_true")
    return parser


def _lines(options: argparse.Namespace, variables: Variables) -> Iterator[str]:
    release = variables.series.release
    if options.version:
        yield f"Open MPI v{release} (modelled by mpibed)"
        return
    if failures := load_everything(variables):
        raise failures[0]
    wanted = options.param or [("all", "all")]
    entries = _entries(variables)
    known = sorted({entry.framework for entry in entries} | {"all"})
    for framework, _ in wanted:
        if framework not in known:
            raise HelpError(
                "not-found", f"There is no framework {framework}. Choose from: {', '.join(known)}."
            )

    def shown(framework: str, component: str) -> bool:
        for wanted_framework, listed in wanted:
            components = listed.split(",")
            if wanted_framework in ("all", framework) and ("all" in components or component in components):
                return True
        return False

    if not options.param:
        yield "package:mpibed runtime" if options.parsable else _row("Package", "mpibed runtime")
        yield f"ompi:version:full:{release}" if options.parsable else _row("Open MPI", release)
    for name, framework in sorted(frameworks.items()):
        for component in framework.available(variables):
            if not shown(name, component):
                continue
            if options.parsable:
                yield f'mca:{name}:{component}:version:"component:{release}"'
            else:
                yield _row(f"MCA {name}", f"{component} (Component v{release})")
    if options.all or options.param:
        describe = _parsable if options.parsable else _pretty
        for entry in entries:
            if shown(entry.framework, entry.component):
                yield from describe(entry, variables)


def _entries(variables: Variables) -> list[_Entry]:
    """File each name under its framework and component, leaving out those of the other series."""
    entries = []
    for name, parameter in declared.items():
        framework, _, rest = name.partition("_")
        if framework in frameworks:
            component = rest.partition("_")[0] if rest else "base"
            listed = component == "base" or component in frameworks[framework].available(variables)
        else:
            # A prefix such as rmaps or plm has no components here. Its variables go under their main names.
            component = "base"
            listed = name == parameter.name
        if listed and parameter.exists(variables.series):
            entries.append(_Entry(framework, component, name, parameter))
    return sorted(entries, key=lambda entry: (entry.framework, entry.component, entry.name))


def _described(parameter: Parameter[Any], variables: Variables) -> dict[str, str]:
    value, setting = variables.get(parameter), variables.setting(parameter)
    return {
        "value": str(value).lower() if isinstance(value, bool) else str(value),
        "source": setting.origin if setting else "default",
        "type": _TYPES[type(value)],
        "help": parameter.help,
    }


def _pretty(entry: _Entry, variables: Variables) -> Iterator[str]:
    fields = _described(entry.parameter, variables)
    also = f", synonyms: {', '.join(entry.synonyms)}" if entry.synonyms else ""
    yield _row(
        f"MCA {entry.framework} {entry.component}",
        f'parameter "{entry.name}" (current value: "{fields["value"]}", data source: {fields["source"]}, '
        f"level: 9 dev/all, type: {fields['type']}{also})",
    )
    yield " " * 26 + fields["help"]  # in line with the text of `_row`


def _parsable(entry: _Entry, variables: Variables) -> Iterator[str]:
    prefix = f"mca:{entry.framework}:{entry.component}:param:{entry.name}"
    for field, text in _described(entry.parameter, variables).items():
        yield f"{prefix}:{field}:{text}"
    for synonym in entry.synonyms:
        yield f"{prefix}:synonym:name:{synonym}"


def _row(label: str, text: str) -> str:
    return f"{label:>24}: {text}"
