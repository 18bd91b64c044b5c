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
from mpibed_runtime.launch.processes import open_standard_streams
from mpibed_runtime.launch.streams import say
from mpibed_runtime.mca.help import framed

from . import daemon


def main(argv: list[str]) -> NoReturn:
    open_standard_streams()
    serve = partial(daemon.serve_forked, argv)
    local_daemon = DaemonProcess(partial(start_local, serve))
    try:
        from .command_line import run  # only now, so that the daemon starts as early as it can

        # The entry script turned the collector off for the imports. It need never visit their objects.
        gc.freeze()
        gc.enable()
        status = run(argv, local_daemon)
    except KeyboardInterrupt:
        ending = endings.interrupted(signal.SIGINT)
        status = ending.status
        say(framed(ending.text))
    finally:
        local_daemon.kill()
    os._exit(status)  # tearing the interpreter down would take as long as a small job
