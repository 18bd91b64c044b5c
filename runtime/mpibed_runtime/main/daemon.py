"""The entry point of a daemon, whether a launch agent started it or mpirun forked it."""

import os
import sys
from functools import partial
from typing import NoReturn

from mpibed_runtime.defects.registry import apply_defects
from mpibed_runtime.launch import interpreter
from mpibed_runtime.launch.daemon import Daemon, Services, check_command_line
from mpibed_runtime.launch.processes import PYTHONS
from mpibed_runtime.launch.ranks import ForkedProgram
from mpibed_runtime.rank.catalogue import warn_of_unmodelled
from mpibed_runtime.rank.process import note_exit, this_machine
from mpibed_runtime.rank.warm import load_runtime, warm_up
from mpibed_runtime.series import series_of
from mpibed_runtime.topology import Topology
from mpibed_runtime.topology.node import Node


def main(argv: list[str]) -> NoReturn:
    """Serve mpirun from another node, where a launch agent has started this process."""
    _serve(argv, preload=False)


def serve_forked(mpirun_argv: list[str]) -> NoReturn:
    """Serve mpirun on its own node. If it seems to start an MPI program, load the runtime meanwhile."""
    preload = any(
        word.endswith(".py") or word.startswith("./") or os.path.basename(word) in PYTHONS
        for word in mpirun_argv
    )
    _serve(None, preload)


def _serve(argv: list[str] | None, preload: bool) -> NoReturn:
    """`argv` is None for a forked daemon, which has no command line of its own."""
    status = 1
    try:
        if preload:
            load_runtime()
        Daemon(Services(partial(_prepare, argv), warm_up, _run, warn_of_unmodelled)).serve()
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)  # a forked daemon must never return into mpirun's code


def _run(program: ForkedProgram) -> NoReturn:
    if isinstance(program, interpreter.PythonProgram):
        interpreter.run(program, on_exit=note_exit)
    from mpibed_runtime.rank import compiled

    compiled.run(program)


def _prepare(argv: list[str] | None) -> tuple[Node, Topology]:
    # The command line is checked only now, because mpirun's environment names the series and the defects.
    apply_defects(os.environ)
    node, topology = this_machine()
    if argv is not None:
        check_command_line(argv, node, series_of(os.environ))
    return node, topology
