"""mpi4py's interface to the mpibed runtime. Only the runtime's own `python` has this package on its path.

The package is outside the runtime's layers: it joins `api` to `rank`, and holds little else.
"""

from mpibed_runtime.shadowing import import_runtime_apart

import_runtime_apart()

import atexit
import sys
from typing import NoReturn

from mpibed_runtime.api.state import MPI4PY_VERSION, rc, state
from mpibed_runtime.api.unmodelled import refuse
from mpibed_runtime.rank.process import build_process, note_end

__all__ = ["MPI", "get_config", "get_include", "profile", "rc"]
__version__ = MPI4PY_VERSION


def get_config() -> dict[str, str]:
    """Nothing was compiled, so there are no build settings."""
    return {}


def get_include() -> NoReturn:
    refuse("mpi4py's C interface (mpi4py.get_include)")


def profile(name: str, *, path: object = None) -> NoReturn:
    refuse("the C profiling interface (mpi4py.profile)")


state.build_process = build_process
# Exit handlers run in reverse order. Registered first, this one runs after the one that finalizes MPI.
atexit.register(note_end)
sys.modules["mpi4py.rc"] = rc  # type: ignore[assignment]
