"""A test harness and container testbed for MPI bugs.

The public names are those of `mpibed.api`. They load on first use, because every pytest run on the machine
imports this package for its plugin.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mpibed.api import *  # noqa: F403
else:

    def __getattr__(name):
        from importlib import import_module
        from importlib.util import find_spec

        # `from mpibed import backends` looks here before it imports the subpackage. Loading the whole API
        # only to find that the name is not in it would slow down every such import.
        if not name.startswith("_") and not find_spec(f"{__name__}.{name}"):
            api = import_module(f"{__name__}.api")
            if name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
