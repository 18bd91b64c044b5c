"""Runs each command that `ssh` sends to this node's socket, on the three streams that come with it."""

import contextlib
import os
import socket
import subprocess
import sys
import threading

_LONGEST_COMMAND = 1 << 17


def serve(client: socket.socket) -> None:
    with client, contextlib.suppress(BrokenPipeError):
        command, streams, _, _ = socket.recv_fds(client, _LONGEST_COMMAND, 3)
        stdin, stdout, stderr = streams
        process = subprocess.Popen(
            [b"bash", b"-c", command], stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )
        for stream in streams:
            os.close(stream)
        status = process.wait()
        client.send(bytes([status if status >= 0 else 128 - status]))


def main(path: str) -> None:
    # The socket gets its name only once it listens, since the other nodes take that to mean ready.
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(f"{path}.new")
    listener.listen()
    os.replace(f"{path}.new", path)
    while True:
        threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()


main(sys.argv[1])
