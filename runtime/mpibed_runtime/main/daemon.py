"""The entry point of a daemon, whether a launch agent started it or mpirun forked it."""

import os
import sys
from typing import NoReturn

from mpibed_runtime.defects.registry import apply_defects
from mpibed_runtime.launch import interpreter
from mpibed_runtime.launch.daemon import Daemon, Services
from mpibed_runtime.topology import Topology
from mpibed_runtime.topology.node import Node

from . import rank
from .machine import this_machine
from .warm import warm_up


def main(argv: list[str]) -> NoReturn:
    status = 1
    try:
        Daemon(Services(_prepare, warm_up, lambda program: interpreter.run(program, rank.note_exit))).serve()
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)  # a forked daemon must never return into mpirun's code


def _prepare() -> tuple[Node, Topology]:
    apply_defects(os.environ)
    return this_machine()
