"""Check mpirun's options and gather them into `Options`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mpibed_runtime.launch.options.model import NotModelledError, Options, Program, displays_among
from mpibed_runtime.launch.options.scanner import Option, Segment, scan
from mpibed_runtime.launch.options.values import completed, read_lines
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import step

if TYPE_CHECKING:
    from mpibed_runtime.series import Series
    from mpibed_runtime.series.placement import PlacementProfile

# Three options of 5.0 take a list of directives. Each modelled directive means the same as an older option.
_DIRECTIVES = {
    "display": {"allocation": "display-allocation", "map": "display-map", "bindings": "report-bindings"},
    "output": {
        "tag": "tag-output",
        "timestamp": "timestamp-output",
        "merge-stderr-to-stdout": "merge-stderr-to-stdout",
    },
    "runtime-options": {
        "donotlaunch": "do-not-launch",
        "timeout": "timeout",
        "report-state-on-timeout": "report-state-on-timeout",
        "get-stack-traces": "get-stack-traces",
    },
}
_UNMODELLED_DIRECTIVES = {
    "display": "map-devel topo cpus parseable parsable",
    "output": "tag-detailed tag-fullname rank xml directory filename nocopy raw",
    "runtime-options": """
        error-nonzero-status show-progress recoverable continuous max-restarts exec-agent stop-on-exec
        stop-in-init stop-in-app spawn-timeout report-child-jobs-separately aggregate-help notifyerrors
        output-proctable fwd-environment
    """,
}
_OPTIONS_WITH_A_COUNT = ("npernode", "npersocket", "cpus-per-proc")


def parse(argv: Sequence[str], series: Series) -> Options:
    """Read the words after `mpirun`."""
    profile = series.placement
    argv = with_appfile(argv, profile)
    given = read_options(argv, profile)
    # Of an option that is given twice, the last value counts.
    last = {option.name: "".join(option.values) for option in given}
    asks_about_mpirun = "help" in last or "version" in last
    timeout = _number("timeout", last["timeout"], profile) if "timeout" in last else 0
    tune_files = []
    for option in given:
        if option.name == "tune":
            tune_files += option.values[0].split(",")
    return Options(
        programs=() if asks_about_mpirun else read_programs(argv, profile),
        given=tuple(given),
        mca=_variables(given, "mca", profile),
        launcher_mca=_variables(given, "prtemca", profile),
        pmix_mca=_variables(given, "pmixmca", profile),
        tune=tuple(tune_files),
        timeout=timeout if timeout > 0 else None,
        stdin=last.get("stdin", "0"),
        prefix=last.get("prefix"),
        tag_output="tag-output" in last,
        timestamp_output="timestamp-output" in last,
        merge_stderr="merge-stderr-to-stdout" in last,
        allow_run_as_root="allow-run-as-root" in last,
        quiet="quiet" in last,
        help="help" in last,
        version="version" in last,
        do_not_launch="do-not-launch" in last,
        displays=displays_among(last),
    )


@step
def read_options(argv: Sequence[str], profile: PlacementProfile) -> list[Option]:
    """Check every option of the command line, and return them in order, with their values as typed."""
    given = []
    for segment in scan(argv, profile):
        for option in segment.options:
            given += _checked(option, argv, profile)
    return given


@step
def with_appfile(argv: Sequence[str], profile: PlacementProfile) -> Sequence[str]:
    """Put the lines of an `--app` file, one for each program, in the place of the command line's programs."""
    first = scan(argv, profile)[0]
    if not (paths := first.values("app")):
        return argv
    lines = [line for _, line in read_lines(paths[-1], "application file", profile.usage_status)]
    leading_options = argv[: first.options[-1].stop]
    return [*leading_options, *" : ".join(lines).split()]


def _checked(option: Option, argv: Sequence[str], profile: PlacementProfile) -> list[Option]:
    """Refuse a bad option. Return a good one, or the older options that its directives stand for."""
    typed = argv[option.start]
    if option.spec is None:
        text = f'An unrecognized option was included on the mpirun command line: unknown option "{typed}".'
        raise HelpError("unregistered-option", f"{text}\nSee mpirun --help.", profile.usage_status)
    if not option.complete:
        text = f'The option "{typed}" takes {option.spec.arity} value(s), but has {len(option.values)}.'
        raise HelpError("missing-values", text, profile.usage_status)
    if not option.spec.modelled:
        raise NotModelledError(f"mpirun --{option.name}")
    # 5.0 turns these options into directives of --map-by, and checks their counts there.
    if option.name in _OPTIONS_WITH_A_COUNT and not profile.uses_getopt:
        _number(option.name, option.values[0], profile)
    if option.name not in _DIRECTIVES:
        return [option]
    older_options = []
    for directive in option.values[0].replace(":", ",").split(","):
        if directive and (older := _as_older_option(option, directive, profile)):
            older_options.append(older)
    return older_options


def _as_older_option(option: Option, directive: str, profile: PlacementProfile) -> Option | None:
    """Return the option that a directive stands for, or None if it is turned off, as in `tag=false`."""
    modelled = _DIRECTIVES[option.name]
    known = [*modelled, *_UNMODELLED_DIRECTIVES[option.name].split()]
    word, _, value = directive.lower().partition("=")
    name = completed(word, known)
    if name is None:
        text = (
            f"The --{option.name} option has a directive that is not recognized:\n\n"
            f"  Directive:        {directive}\n  Valid directives: {', '.join(known)}"
        )
        raise HelpError("unrecognized-directive", text, profile.usage_status)
    if name not in modelled:
        raise NotModelledError(f"mpirun --{option.name} {name}")
    if value in ("0", "false"):
        return None
    return option._replace(name=modelled[name], values=(value,) if value else ())


@step
def read_programs(argv: Sequence[str], profile: PlacementProfile) -> tuple[Program, ...]:
    """Find each program, with its arguments and the options that are its own."""
    # An empty segment, as after a trailing colon, is ignored. One with options alone is an error.
    segments = [segment for segment in scan(argv, profile) if segment.options or segment.start < segment.stop]
    if not segments or any(segment.start == segment.stop for segment in segments):
        text = "No executable was specified on the mpirun command line. Name a program after the options."
        raise HelpError("executable-not-specified", text, profile.no_program_status)
    return tuple(_program(tuple(argv[each.start : each.stop]), each, profile) for each in segments)


def _program(argv: tuple[str, ...], segment: Segment, profile: PlacementProfile) -> Program:
    def one(name: str) -> str | None:
        """Return an option's value. Of several, 5.0 keeps the first and 4.1 the last."""
        values = segment.values(name)
        if not values:
            return None
        return values[0] if profile.uses_getopt else values[-1]

    ranks = _number("np", one("np") or "0", profile)
    if ranks < 0:
        text = f"The program {argv[0]} was given a negative number of processes to run: {ranks}."
        raise HelpError("negative-nprocs", text, profile.negative_count_status)
    hostfile = one("hostfile")
    return Program(
        argv,
        ranks or None,
        hosts=tuple(segment.values("host")),
        hostfile=hostfile and os.path.expanduser(hostfile),
        exports=tuple(segment.values("x")),
        directory=one("wdir"),
        path=one("path"),
    )


def _number(name: str, text: str, profile: PlacementProfile) -> int:
    try:
        return int(text)
    except ValueError:
        message = f"The option --{name} takes a whole number, but was given {text!r}."
        raise HelpError("not-a-number", message, profile.usage_status) from None


def _variables(given: list[Option], option_name: str, profile: PlacementProfile) -> dict[str, str]:
    values: dict[str, str] = {}
    for option in given:
        if option.name != option_name:
            continue
        name, value = option.values
        if name in values and profile.refuses_repeated_mca:
            text = (
                f"The MCA parameter {name} has been listed multiple times on the command line. Give it once."
            )
            raise HelpError("duplicate-mca-param", text, profile.usage_status)
        values[name] = value
    return values
