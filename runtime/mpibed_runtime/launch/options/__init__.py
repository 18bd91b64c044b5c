"""mpirun's command line.

`parse(argv, series)` returns the `Options`, with a `Program` for each part between colons, or raises
`HelpError` with real mpirun's exit status. For a real option that the runtime lacks, the error is
`NotModelledError`. The caller records its `what` in the trace, so that the harness skips the run.

`scan(argv)` is for tools that read or edit a command. It never fails, knows the options of both series,
modelled or not, and gives the position of each. `named_hosts` lists the hosts and slots of `--host`.
"""

from mpibed_runtime.launch.options.model import NotModelledError, Options, Program
from mpibed_runtime.launch.options.parser import parse
from mpibed_runtime.launch.options.scanner import Option, Segment, scan
from mpibed_runtime.launch.options.values import named_hosts

__all__ = ["NotModelledError", "Option", "Options", "Program", "Segment", "named_hosts", "parse", "scan"]
