"""A program for the nodes that tries their network, and a way to run it."""

import pytest

from mpibed.backends.base import File
from mpibed.backends.base.agent.network import has_ipv6
from tests.harness.backends.driving import shell
from tests.harness.support import wait_for

needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="the kernel has no IPv6")

# What is lost on the way would be waited for for ever, so `reach` gives up. Only a failure is that slow.
_PROBE = """\
import socket, sys, threading, time

def serve():
    server = socket.create_server(("", 5000), family=FAMILY, dualstack_ipv6=FAMILY == socket.AF_INET6)
    datagrams = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    datagrams.bind(("", 5000))
    def echo():
        while True:
            datagrams.sendto(*datagrams.recvfrom(1 << 16))
    threading.Thread(target=echo).start()
    print("listening", flush=True)
    while True:
        with server.accept()[0] as connection:
            while connection.recv(1 << 20):
                pass

def reach(host, patience="60", source=None):
    try:
        socket.create_connection((host, 5000), float(patience), source and (source, 0)).close()
        return "reached"
    except OSError as error:
        return type(error).__name__

def send(host, size, source=None):
    began = time.monotonic()
    with socket.create_connection((host, 5000), source_address=source and (source, 0)) as connection:
        connection.sendall(bytes(int(size)))
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1)
    return time.monotonic() - began

def echoes(host, size="1"):
    sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sender.setsockopt(socket.IPPROTO_IP, 10, 2)  # IP_MTU_DISCOVER: do not fragment
    sender.settimeout(60)
    sender.sendto(bytes(int(size)), (host, 5000))
    return len(sender.recv(1 << 16))

def arrivals():
    rows = [line.split() for line in open("/proc/net/snmp") if line.startswith("Udp:")]
    return rows[1][2]  # the datagrams that came for a closed port

def spray(host, count):
    sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    return sum(sender.sendto(b".", (host, 9)) for _ in range(int(count)))

FAMILY = socket.AF_INET6 if socket.has_dualstack_ipv6() else socket.AF_INET
print(globals()[sys.argv[1]](*sys.argv[2:]))
"""


def install(nodes, *servers):
    """Put `./probe` into the working directory, and have it listen on some nodes."""
    nodes.put({nodes.home / "probe": File(f"#!{nodes.python.executable} -IS\n{_PROBE}".encode(), True)})
    for node in servers:
        output = bytearray()
        command = nodes.start(node, ["./probe", "serve"], lambda _, data, to=output: to.extend(data))
        wait_for(lambda: command.wait(0.05) is not None or output.endswith(b"\n"))  # noqa: B023
        assert output == b"listening\n"


def probe(nodes, arguments, node="n1"):
    return shell(nodes, f"./probe {arguments}", node)[0]
