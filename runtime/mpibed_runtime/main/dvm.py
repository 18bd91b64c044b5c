"""The entry point of the launcher that a singleton starts once it needs one, as Open MPI starts `prte`.

The singleton becomes the first job. The two talk over a socket, which is this process's standard input:
`rank.adoption` is the other end.
"""

import gc
import os
from functools import partial
from typing import NoReturn

from mpibed_runtime.launch.agent import DaemonProcess, start_local
from mpibed_runtime.main import daemon
from mpibed_runtime.main.command_line import adopt
from mpibed_runtime.pmix.wire import READ_BYTES, Message, MessageDecoder, encode, write_all


def main(argv: list[str]) -> NoReturn:
    # Cease to be the singleton's child. The program may wait for all its children, and a rank that has one
    # is never taken to be deadlocked.
    if os.fork():
        os._exit(0)
    local_daemon = DaemonProcess(partial(start_local, partial(daemon.serve_forked, [])))
    gc.enable()
    try:
        name, identity = _first_message()
        status = adopt(name, identity, local_daemon)
        write_all(0, encode(("ended", status)))
    finally:
        local_daemon.kill()
        os._exit(0)


def _first_message() -> Message:
    decoder = MessageDecoder()
    while data := os.read(0, READ_BYTES):
        if messages := decoder.feed(data):
            return messages[0]
    raise SystemExit
