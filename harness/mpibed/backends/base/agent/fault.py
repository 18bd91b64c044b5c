"""The `fault` that scripts find on PATH. It hands its words to the harness, through this node's agent.

An agent installs this file as a script. It imports only built-in modules, to start fast.
"""

import _socket
import os
import sys

_SITE = "MPIBED_SITE"  # the line of the script that is running, and its command


def main(sockets: str) -> int:
    words = [os.environ.get(_SITE, "").partition(" ")[0], *sys.argv[1:]]
    agent = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        os.chdir(sockets)
        agent.connect(os.uname().nodename.lower())
        agent.send(b"".join(os.fsencode(word) + b"\0" for word in words))
        answer = agent.recv(1 << 16) or b"\1fault: the node did not answer\n"
    except OSError as error:
        answer = f"\1fault: cannot reach the node's first process: {error.strerror}\n".encode()
    os.write(2 if answer[0] else 1, answer[1:])
    return answer[0]
