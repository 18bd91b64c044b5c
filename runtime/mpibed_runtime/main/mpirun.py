"""The entry point of `mpirun` and `mpiexec`.

A small job spends most of its time importing. So this node's daemon is forked first, and loads the runtime
on one core while mpirun loads the launcher on another.
"""

import gc
import os
import signal
from functools import partial
from typing import NoReturn

from mpibed_runtime.launch import endings
from mpibed_runtime.launch.agent import DaemonProcess, start_local
from mpibed_runtime.launch.output import say
from mpibed_runtime.launch.processes import open_standard_streams
from mpibed_runtime.mca.help import framed

from . import daemon


def main(argv: list[str]) -> NoReturn:
    open_standard_streams()
    local_daemon = DaemonProcess(partial(start_local, partial(daemon.serve_forked, argv)))
    try:
        from .command_line import run

        gc.freeze()
        gc.enable()
        status = run(argv, local_daemon)
    except KeyboardInterrupt:
        status, text, _ = endings.interrupted(signal.SIGINT)
        say(framed(text))
    finally:
        local_daemon.kill()
    os._exit(status)  # tearing the interpreter down would take as long as a small job
