"""The `ssh` that jobs find on PATH. It hands its command and its three streams to another node's agent.

An agent installs this file as a script. One runs per remote daemon, so it imports only built-in modules.
"""

import _socket
import os
import sys

# The options of ssh(1) that take a value.
_WITH_VALUE = "BDEFIJLOPQRSWbceilmopw"
FAILED = 255


def skip_options(words: list[str]) -> str:
    """Remove the leading options from `words`, and return the letters of those that take no value."""
    flags = ""
    while words and words[0].startswith("-"):
        word = words.pop(0)
        if word == "--":
            break
        for position, letter in enumerate(word[1:], 2):
            if letter in _WITH_VALUE:
                if position == len(word):  # the value is the next word, as in `-p 22`, and not `-p22`
                    del words[:1]
                break
            flags += letter
    return flags


def parse(arguments: list[str]) -> tuple[str, str, str]:
    """Return the host, the command and the flags. As in ssh, options may also follow the host."""
    words = list(arguments)
    flags = skip_options(words)
    host = words.pop(0).rpartition("@")[2] if words else ""
    flags += skip_options(words)
    return host, " ".join(words), flags


def _fail(message: str) -> int:
    print(f"ssh: {message}", file=sys.stderr)
    return FAILED


def main(sockets: str) -> int:
    host, command, flags = parse(sys.argv[1:])
    if not host:
        return _fail("usage: ssh [OPTION...] NODE [COMMAND...]")
    if host in ("localhost", "127.0.0.1"):
        host = os.uname().nodename
    if host.lower() not in os.listdir(sockets):
        return _fail(f"Could not resolve hostname {host}: no node of this cluster has that name or address")
    stdin = os.open(os.devnull, os.O_RDONLY) if "n" in flags else 0
    streams = b"".join(fd.to_bytes(4, sys.byteorder) for fd in (stdin, 1, 2))
    agent = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        os.chdir(sockets)  # the full path might pass the kernel's limit for a socket's name
        agent.connect(host.lower())
        agent.sendmsg(
            [os.fsencode(command or "exec bash")], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)]
        )
        status = agent.recv(1)
    except OSError as error:
        return _fail(f"connect to host {host}: {error.strerror}")
    return status[0] if status else _fail(f"Connection to {host} closed by remote host.")
