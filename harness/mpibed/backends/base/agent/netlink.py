"""Speaks netlink, for what `ip` cannot do. So nodes need neither `nft` nor `tc`, which many systems lack."""

from __future__ import annotations

import os
import socket
import struct
from collections.abc import Iterator

ROUTE, NETFILTER = 0, 12
REQUEST, ACKNOWLEDGE, CREATE, APPEND = 1, 4, 0x400, 0x800

_HEADER = struct.Struct("=IHHII")
_ATTRIBUTE = struct.Struct("=HH")
_ERROR = 2
_NESTED = 0x8000
_SOL_NETLINK, _CAP_ACK = 270, 10
_SET_LINK, _IFLA_AF_SPEC, _IFLA_INET_CONF = 19, 26, 1

# The settings under net.ipv4.conf.NIC, in the order of the kernel's IPV4_DEVCONF numbers.
NIC_SETTINGS = """forwarding mc_forwarding proxy_arp accept_redirects secure_redirects send_redirects
    shared_media rp_filter accept_source_route bootp_relay log_martians tag arp_filter medium_id disable_xfrm
    disable_policy force_igmp_version arp_announce arp_ignore promote_secondaries arp_accept arp_notify
    accept_local src_valid_mark proxy_arp_pvlan route_localnet""".split()  # noqa: SIM905


def attribute(kind: int, value: bytes | str | int) -> bytes:
    """Encode one attribute. A number has 32 bits and network byte order, as netfilter wants it."""
    if isinstance(value, str):
        value = value.encode() + b"\0"
    elif isinstance(value, int):
        value = value.to_bytes(4, "big")
    return _ATTRIBUTE.pack(_ATTRIBUTE.size + len(value), kind) + value + bytes(-len(value) % 4)


def nested(kind: int, *attributes: bytes) -> bytes:
    return attribute(kind | _NESTED, b"".join(attributes))


def attributes_in(data: bytes) -> dict[int, bytes]:
    found, start = {}, 0
    while start < len(data):
        size, kind = _ATTRIBUTE.unpack_from(data, start)
        found[kind] = data[start + _ATTRIBUTE.size : start + size]
        start += size + -size % 4
    return found


def message(kind: int, body: bytes, flags: int = 0) -> bytes:
    return _HEADER.pack(_HEADER.size + len(body), kind, REQUEST | flags, 0, 0) + body


def connect(protocol: int) -> socket.socket:
    connection = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK, protocol)
    connection.setsockopt(_SOL_NETLINK, _CAP_ACK, 1)  # or each error would repeat its whole request
    return connection


def received(connection: socket.socket, most: int = 1024) -> Iterator[tuple[int, bytes]]:
    """Yield the kind and the body of the messages that wait."""
    for _ in range(most):
        try:
            data = connection.recv(4096)
        except BlockingIOError:
            return
        size, kind, *_ = _HEADER.unpack_from(data)
        yield kind, data[_HEADER.size : size]


def request(connection: socket.socket, messages: bytes) -> None:
    """Send, and raise the first error. The kernel has answered by the time that `send` returns."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, max(len(messages), 1 << 16))
    connection.send(messages)
    for kind, body in received(connection):
        if kind == _ERROR and (number := -struct.unpack_from("=i", body)[0]):
            raise OSError(number, os.strerror(number))


def set_nic_setting(nic: str, name: str, value: int) -> None:
    """Set net.ipv4.conf.NIC.NAME in a container, whose /proc/sys is read-only."""
    setting = attribute(NIC_SETTINGS.index(name) + 1, struct.pack("=i", value))
    link = struct.pack("=BxHiII", socket.AF_UNSPEC, 0, socket.if_nametoindex(nic), 0, 0)
    ipv4 = nested(_IFLA_AF_SPEC, nested(socket.AF_INET, nested(_IFLA_INET_CONF, setting)))
    with connect(ROUTE) as connection:
        request(connection, message(_SET_LINK, link + ipv4))
