"""The `ssh` that jobs find on PATH. It hands its command and its three streams to another node's agent.

An agent installs this file as a script. One runs per remote daemon, so it imports only built-in modules,
unless it needs a terminal.
"""

import _socket
import os
import sys

# The options of ssh(1) that take a value.
_WITH_VALUE = "BDEFIJLOPQRSWbceilmopw"
FAILED = 255
# Without --norc, the system's bashrc may reset PATH, and the target's programs would be gone.
_LOGIN = r"PS1='\h:\w\$ ' exec bash --norc"
_CHUNK = 1 << 16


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


def _relay(terminal: int, agent: int) -> None:
    """Pass keys, output and resizes between our terminal and the remote one, until the agent answers."""
    import select
    import signal
    import termios
    import tty

    signal.signal(signal.SIGWINCH, lambda *_: termios.tcsetwinsize(terminal, termios.tcgetwinsize(0)))
    modes = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSADRAIN)
    try:
        while (ready := select.select([0, terminal, agent], [], [])[0]) != [agent]:
            if terminal in ready:
                sys.stdout.buffer.write(os.read(terminal, _CHUNK))
                sys.stdout.buffer.flush()
            if 0 in ready:
                os.write(terminal, os.read(0, _CHUNK))
    except OSError:  # a terminal gives EIO once its other side is closed
        pass
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, modes)


def _open_terminal() -> tuple[int, int]:
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, termios.tcgetwinsize(0))
    return ours, theirs


def main(sockets: str) -> int:
    host, command, flags = parse(sys.argv[1:])
    if not host:
        return _fail("usage: ssh [OPTION...] NODE [COMMAND...]")
    if host in ("localhost", "127.0.0.1", "::1"):
        host = os.uname().nodename
    if host.lower() not in os.listdir(sockets):
        return _fail(f"Could not resolve hostname {host}: no node of this cluster has that name or address")
    stdin = os.open(os.devnull, os.O_RDONLY) if "n" in flags else 0
    # As in ssh, a login gets a terminal of its own, and so does a command with -t.
    wants_terminal = os.isatty(stdin) and "T" not in flags and ("t" in flags or not command)
    terminal = _open_terminal() if wants_terminal else None
    theirs = [terminal[1]] * 3 if terminal else [stdin, 1, 2]
    streams = b"".join(fd.to_bytes(4, sys.byteorder) for fd in theirs)
    agent = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    try:
        os.chdir(sockets)  # the full path might pass the kernel's limit for a socket's name
        agent.connect(host.lower())
        agent.sendmsg([os.fsencode(command or _LOGIN)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
        if terminal:
            os.close(terminal[1])
            _relay(terminal[0], agent.fileno())
        status = agent.recv(1)
    except OSError as error:
        return _fail(f"connect to host {host}: {error.strerror}")
    return status[0] if status else _fail(f"Connection to {host} closed by remote host.")
