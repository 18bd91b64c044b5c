"""What mpirun does with its command line."""

import os
import signal
from functools import partial
from typing import Any

from mpibed_runtime.defects.registry import apply_defects
from mpibed_runtime.launch import endings, environment, rmaps
from mpibed_runtime.launch.agent import DaemonProcess
from mpibed_runtime.launch.daemon import options_for_daemons
from mpibed_runtime.launch.launcher import JobRequest, Launcher
from mpibed_runtime.launch.options import NotModelledError, Options, parse
from mpibed_runtime.launch.plan import Layout
from mpibed_runtime.launch.streams import say
from mpibed_runtime.mca.help import Console, HelpError, framed
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.pmix.client import new_identity
from mpibed_runtime.pmix.wire import Message
from mpibed_runtime.rank.process import this_machine
from mpibed_runtime.series import series_of
from mpibed_runtime.topology import Topology
from mpibed_runtime.topology.node import Node
from mpibed_runtime.trace import Trace, new_job_name

_USAGE = """\
Usage: mpirun [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...

This is the Python runtime of mpibed. It takes the options of Open MPI {series}, such as:

  -n N, --host A:2,B:2, --hostfile FILE       how many ranks, and on which nodes
  --map-by, --rank-by, --bind-to              placement; --report-bindings shows it
  --mca NAME VALUE, --tune FILE               MCA variables; `ompi_info -a` lists them
  -x NAME[=VALUE], --wdir DIRECTORY           the ranks' environment
  --tag-output, --stdin RANK, --timeout N     output, input and a time limit

An option that it does not model is refused by name.
"""


def run(argv: list[str], local_daemon: DaemonProcess) -> int:
    """Return mpirun's exit status."""
    name = new_job_name()
    trace = Trace(os.environ, name, "mpirun")
    # The status to record. It stays 1 after a crash, and is None for --help or --version, which run no job.
    status: int | None = 1
    try:
        apply_defects(os.environ)
        options = parse(argv, series_of(os.environ))
        if options.help or options.version:
            status = None
            _introduce(options)
        else:
            trace.began()
            status = _carry_out(options, name, trace, local_daemon)
    except HelpError as error:
        if isinstance(error, NotModelledError):
            trace.unmodelled(error.what)
        trace.began()  # a refused command line is a job too, with no ranks
        status = error.status
        say(framed(error.text))
    except KeyboardInterrupt:
        trace.began()
        ending = endings.interrupted(signal.SIGINT)
        status = ending.status
        say(framed(ending.text))
    finally:
        if status is not None:
            trace.ended(status)
    return status or 0


def _introduce(options: Options) -> None:
    series = series_of(os.environ)
    version = f"mpirun (Open MPI) {series.release}\n\nModelled by the Python runtime of mpibed.\n"
    say(_USAGE.format(series=series.name) if options.help else version, fd=1)


def adopt(name: str, identity: dict[str, Any], local_daemon: DaemonProcess) -> int:
    """Be the launcher of a singleton that runs already, as the job `name`. Return the exit status."""
    trace = Trace(os.environ, name, "mpirun")
    try:
        apply_defects(os.environ)
        options = parse(
            ["-n", "1", "--bind-to", "none", "--stdin", "none", "singleton"], series_of(os.environ)
        )
        variables, hosts = _allocate(options)
        names, local = _names(hosts)
        place = partial(_place, variables, hosts, trace)
        request = JobRequest(names, local, None, place, local_daemon, [], ("review", [], {}), adopted=True)
        return Launcher(options, variables, trace, Layout(name, identity)).run(request)
    except HelpError as error:
        say(framed(error.text))
        return error.status


def _carry_out(options: Options, name: str, trace: Trace, local_daemon: DaemonProcess) -> int:
    node, topology = this_machine()
    _refuse_root(node, options)
    variables, hosts = _allocate(options)
    names, local = _names(hosts)
    place = partial(_place, variables, hosts, trace)
    trace.decision("ras", "", [], names, "the hosts that the job may use")
    if not rmaps.launches(options, variables):
        place(dict.fromkeys(names, topology), options, None)
        return 0
    unknown = review(options, variables, trace)
    daemon_options = options_for_daemons(node, variables.series.launch)
    request = JobRequest(
        names, local, _timeout(options), place, local_daemon, daemon_options, unknown, in_slurm=_in_slurm()
    )
    trace.launcher(node.name)
    return Launcher(options, variables, trace, Layout(name, new_identity())).run(request)


def launcher_variables(options: Options) -> Variables:
    series = series_of(os.environ)
    node, _ = this_machine()
    environ = environment.for_launcher(options, series)
    return Variables(environ, series, Console(node.name), series.launch.variable_prefixes)


def _in_slurm() -> bool:
    return "SLURM_JOBID" in os.environ


def _allocate(options: Options) -> tuple[Variables, list[rmaps.Host]]:
    node, _ = this_machine()
    variables = launcher_variables(options)
    local_names = [node.name, *(nic.address.partition("/")[0] for nic in node.nics)]
    hosts = rmaps.allocate(options, variables, local_names)
    if _in_slurm():
        from mpibed_runtime.launch import slurm

        hosts = slurm.allocated_hosts(hosts, options.programs, node.name, variables.series.launch)
    return variables, hosts


def _names(hosts: list[rmaps.Host]) -> tuple[list[str], str | None]:
    """Return the names of the hosts, and the one that is this node."""
    return [host.name for host in hosts], next((host.name for host in hosts if host.is_local), None)


def _place(
    variables: Variables,
    hosts: list[rmaps.Host],
    trace: Trace,
    topologies: dict[str, Topology],
    options: Options,
    occupancy: rmaps.Occupancy | None,
) -> rmaps.JobMap:
    job = rmaps.place(options, variables, hosts, topologies, occupancy)
    trace.decision("rmaps", "a spawned job" if occupancy else "", [], [], job.reason)
    say(job.display, fd=1)
    say("".join(f"[{host}:{os.getpid():05}] {line}\n" for host, line in job.binding_reports))
    return job


def review(options: Options, variables: Variables, trace: Trace) -> Message:
    """Record the MCA variables as the ranks will see them, including any set through -x.

    Return the message that has a daemon check the variables that mpirun itself does not know.
    """
    series = variables.series
    exports = environment.exports(options, variables)
    prefixes = ("PMIX_MCA_", *series.launch.variable_prefixes)
    seen = Variables({**os.environ, **exports}, series, variables.console, prefixes)
    seen.record(trace)
    return "review", seen.undeclared(), exports


def _timeout(options: Options) -> int | None:
    if options.timeout:
        return options.timeout
    text = os.environ.get("MPIEXEC_TIMEOUT", "")
    return int(text) if text.isdecimal() else None


def _refuse_root(node: Node, options: Options) -> None:
    # The node's description decides who is root, not the user id. On the `local` back end, a case that asks
    # for an ordinary user runs as whoever started the harness, and that may be root.
    confirmations = ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM")
    confirmed = all(os.environ.get(name) == "1" for name in confirmations)
    if node.root and not options.allow_run_as_root and not confirmed:
        raise HelpError(
            "run-as-root",
            "mpirun has detected an attempt to run as root, and refuses.\n\n"
            "Run as an ordinary user, or add --allow-run-as-root, or set both\n"
            "OMPI_ALLOW_RUN_AS_ROOT=1 and OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1.",
        )
