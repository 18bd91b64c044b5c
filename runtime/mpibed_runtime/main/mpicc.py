"""The wrapper compilers: each refuses and records that, so that a case with a compiled program is skipped."""

import os
import sys

from mpibed_runtime.launch.options import NotModelledError
from mpibed_runtime.launch.output import say
from mpibed_runtime.mca.help import framed
from mpibed_runtime.trace import Trace, new_job_name


def main(argv: list[str]) -> int:
    error = NotModelledError(f"compiled programs ({os.path.basename(sys.argv[0])})")
    Trace(os.environ, new_job_name(), "mpicc").unmodelled(error.what)
    say(framed(error.text))
    return error.status
