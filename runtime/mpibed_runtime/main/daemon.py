"""The entry point of a daemon, whether a launch agent started it or mpirun forked it."""

import os
import sys
from functools import partial
from typing import NoReturn

from mpibed_runtime.defects.registry import apply_defects
from mpibed_runtime.launch import interpreter
from mpibed_runtime.launch.daemon import Daemon, Services
from mpibed_runtime.launch.prefix import PYTHONS
from mpibed_runtime.rank.machine import this_machine
from mpibed_runtime.rank.process import note_exit
from mpibed_runtime.rank.settings import warn_of_unmodelled
from mpibed_runtime.rank.warm import load_runtime, warm_up
from mpibed_runtime.topology import Topology
from mpibed_runtime.topology.node import Node


def main(argv: list[str]) -> NoReturn:
    """Serve mpirun. Given mpirun's own arguments, load the runtime at once if they name Python."""
    status = 1
    try:
        if any(word.endswith(".py") or os.path.basename(word) in PYTHONS for word in argv):
            load_runtime()
        run = partial(interpreter.run, on_exit=note_exit)
        Daemon(Services(_prepare, warm_up, run, warn_of_unmodelled)).serve()
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)  # a forked daemon must never return into mpirun's code


def _prepare() -> tuple[Node, Topology]:
    apply_defects(os.environ)
    return this_machine()
