"""Everything that Python users may rely on. `mpibed` offers these names, and all else in it is private."""

from mpibed.case.loading import load_case
from mpibed.case.model import Case
from mpibed.results import Rank, Result, Run
from mpibed.running.cases import run_case
from mpibed.running.testbed import Testbed
from mpibed.support.errors import MpibedError, Skip, TestbedError, UsageError

__all__ = [
    "Case",
    "MpibedError",
    "Rank",
    "Result",
    "Run",
    "Skip",
    "Testbed",
    "TestbedError",
    "UsageError",
    "load_case",
    "run_case",
]
