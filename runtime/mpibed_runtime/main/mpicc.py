"""`mpicc`: refuses, and records that it did, so that a case with a C program is skipped."""

import os

from mpibed_runtime.launch.options import NotModelledError
from mpibed_runtime.launch.output import say
from mpibed_runtime.mca.help import framed
from mpibed_runtime.trace import Trace, new_job_name


def main(argv: list[str]) -> int:
    error = NotModelledError("C programs (mpicc)")
    Trace(os.environ, new_job_name(), "mpicc").unmodelled(error.what)
    say(framed(error.text))
    return error.status
