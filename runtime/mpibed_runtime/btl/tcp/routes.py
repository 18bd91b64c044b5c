"""Asks Linux by which NIC a packet would leave, as reachable/netlink does."""

import _socket
from struct import Struct

_HEADER = Struct("=IHHII")  # struct nlmsghdr
_ROUTE = Struct("=BBB9x")  # struct rtmsg: the family, and the prefix lengths of destination and source
_ATTRIBUTE = Struct("=HH")  # struct rtattr
_INDEX = Struct("=I")
_NETLINK, _NEW_ROUTE, _GET_ROUTE, _REQUEST = 16, 24, 26, 1
_DESTINATION, _SOURCE, _OUTGOING = 1, 2, 4


def outgoing_nic(source: bytes, destination: bytes) -> str | None:
    """Name the NIC for a pair of packed addresses, or give None if there is no route."""
    family = _socket.AF_INET if len(source) == 4 else _socket.AF_INET6
    body = _ROUTE.pack(family, 8 * len(destination), 8 * len(source))
    for kind, address in ((_DESTINATION, destination), (_SOURCE, source)):
        body += _ATTRIBUTE.pack(_ATTRIBUTE.size + len(address), kind) + address
    reply = _ask(_HEADER.pack(_HEADER.size + len(body), _GET_ROUTE, _REQUEST, 0, 0) + body)
    if _HEADER.unpack_from(reply)[1] != _NEW_ROUTE:
        return None
    at = _HEADER.size + _ROUTE.size
    while at < len(reply):
        length, kind = _ATTRIBUTE.unpack_from(reply, at)
        if kind == _OUTGOING:
            return _socket.if_indextoname(_INDEX.unpack_from(reply, at + _ATTRIBUTE.size)[0])
        at += (length + 3) & ~3
    return None


def _ask(request: bytes) -> bytes:
    kernel = _socket.socket(_NETLINK, _socket.SOCK_RAW)
    try:
        kernel.send(request)
        return kernel.recv(4096)
    finally:
        kernel.close()
