"""Run mpirun's placement without starting anything."""

import shlex

from mpibed_runtime.launch import rmaps
from mpibed_runtime.launch.options import parse
from mpibed_runtime.mca.help import Console
from mpibed_runtime.mca.variables import Variables, command_line_environment
from mpibed_runtime.series import SERIES
from mpibed_runtime.topology import load

TOPOLOGY = "package:2 numa:1 core:4 pu:1"


def place(series, command, topology=TOPOLOGY, environment=None, notices=None):
    """Place a job whose mpirun is on n1. `topology` is one for all hosts, or a dict by host."""
    options = parse(shlex.split(command) if isinstance(command, str) else command, SERIES[series])
    environment = (environment or {}) | command_line_environment({**options.mca, **options.launcher_mca})
    notices = [] if notices is None else notices
    console = Console("n1", lambda _, text: notices.append(text))
    variables = Variables(environment, SERIES[series], console, SERIES[series].launch.variable_prefixes)
    hosts = rmaps.allocate(options, variables, ["n1", "10.7.0.1"])
    topologies = {
        host.name: load(topology if isinstance(topology, str) else topology[host.name]) for host in hosts
    }
    return rmaps.place(options, variables, hosts, topologies)
