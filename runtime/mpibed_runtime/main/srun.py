"""The entry point that stands in front of Slurm's srun. Its arguments are the real command."""

import gc
import os

from mpibed_runtime.defects.registry import apply_defects
from mpibed_runtime.launch.daemon import options_for_daemons
from mpibed_runtime.launch.launcher import JobRequest
from mpibed_runtime.launch.options import parse
from mpibed_runtime.launch.plan import Layout
from mpibed_runtime.launch.rmaps import JobMap
from mpibed_runtime.launch.step import StepLauncher
from mpibed_runtime.launch.streams import say
from mpibed_runtime.main.command_line import launcher_variables, review
from mpibed_runtime.mca.help import HelpError, framed
from mpibed_runtime.pmix.client import new_identity
from mpibed_runtime.rank.process import this_machine
from mpibed_runtime.series import series_of
from mpibed_runtime.trace import Trace, new_job_name


def main(argv: list[str]) -> int:
    gc.enable()
    name = new_job_name()
    trace = Trace(os.environ, name, "srun")
    trace.began()
    status = 1
    try:
        status = _run(argv, name, trace)
    except HelpError as error:
        status = error.status
        say(framed(error.text))
    finally:
        trace.ended(status)
    return status


def _run(argv: list[str], name: str, trace: Trace) -> int:
    apply_defects(os.environ)
    node, _ = this_machine()
    series = series_of(os.environ)
    options = parse(["--stdin", "none", "task"], series)
    variables = launcher_variables(options)

    def request_for(job: JobMap) -> JobRequest:
        hosts = list(dict.fromkeys(each.host for each in job.placements))
        daemon_options = options_for_daemons(node, series.launch)
        unknown = review(options, variables, trace)
        return JobRequest(hosts, None, None, lambda *_: job, None, daemon_options, unknown, in_slurm=True)

    trace.launcher(node.name)
    return StepLauncher(options, variables, trace, Layout(name, new_identity())).run_step(argv, request_for)
