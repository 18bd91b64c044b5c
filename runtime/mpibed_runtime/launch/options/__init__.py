"""mpirun's command line.

`parse(argv, series)` gives what mpirun needs, or raises `HelpError` with the real exit status. For a real
option that the runtime lacks, the error is `NotModelledError`, whose `what` belongs in the trace.

`scan(argv)` is for tools that read or edit a command. It never fails, knows the options of both series,
modelled or not, and gives the position of each. `named_hosts` lists the hosts and slots of `--host`.
"""

from mpibed_runtime.launch.options.hosts import named_hosts
from mpibed_runtime.launch.options.model import NotModelledError, Options, Program
from mpibed_runtime.launch.options.parser import parse
from mpibed_runtime.launch.options.scanner import Option, Segment, scan

__all__ = ["NotModelledError", "Option", "Options", "Program", "Segment", "named_hosts", "parse", "scan"]
