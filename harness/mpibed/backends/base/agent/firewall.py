"""A node's table of nf_tables rules. A rule is a list of expressions: tests, and last a verdict.

The numbers are those of the kernel's `linux/netfilter/nf_tables.h`.
"""

from __future__ import annotations

import errno
import struct

from . import kernel, netlink
from .netlink import attribute, nested

Rule = list[bytes]

_TABLE = attribute(1, "mpibed")
_HOOKS = {"input": 1, "output": 3}
_SUBSYSTEM, _INET = 10, 1
_BATCH_BEGIN, _BATCH_END = 16, 17
_NEW_TABLE, _DELETE_TABLE, _NEW_CHAIN, _NEW_RULE, _DELETE_RULE = 0, 2, 3, 6, 8
_REGISTER = 1
_EQUAL, _UNEQUAL, _BELOW, _AT_MOST, _AT_LEAST = 0, 1, 2, 3, 5
_INPUT_NAME, _OUTPUT_NAME, _PROTOCOL, _RANDOM = 6, 7, 16, 24
_LINK_HEADER, _TRANSPORT_HEADER = 0, 2
_TCP, _SYN, _ACK = b"\x06", b"\x02", b"\x10"
_MISSING = (errno.ENOENT, errno.EOPNOTSUPP, errno.EPROTONOSUPPORT, errno.EAFNOSUPPORT, errno.EINVAL)


def _expression(name: str, *attributes: bytes) -> bytes:
    return nested(1, attribute(1, name), nested(2, *attributes))


def _meta(key: int) -> bytes:
    return _expression("meta", attribute(1, _REGISTER), attribute(2, key))


def _payload(header: int, offset: int, length: int) -> bytes:
    fields = (_REGISTER, header, offset, length)
    return _expression("payload", *(attribute(kind, value) for kind, value in enumerate(fields, 1)))


def _compare(how: int, value: bytes) -> bytes:
    return _expression("cmp", attribute(1, _REGISTER), attribute(2, how), nested(3, attribute(1, value)))


def _masked(mask: int) -> bytes:
    registers = attribute(1, _REGISTER), attribute(2, _REGISTER), attribute(3, 1)
    return _expression(
        "bitwise", *registers, nested(4, attribute(1, bytes([mask]))), nested(5, attribute(1, b"\0"))
    )


def arrives_on(nic: str | None) -> Rule:
    """With no name, any NIC but `lo`."""
    return [_meta(_INPUT_NAME), _compare(_EQUAL if nic else _UNEQUAL, f"{nic or 'lo'}\0".encode())]


def leaves_by(nic: str) -> Rule:
    return [_meta(_OUTPUT_NAME), _compare(_EQUAL, f"{nic}\0".encode())]


def comes_from(mac: str) -> Rule:
    """`mac` may be only the start of an address."""
    start = bytes.fromhex(mac.replace(":", ""))
    return [_payload(_LINK_HEADER, 6, len(start)), _compare(_EQUAL, start)]


def by_chance(share: float) -> Rule:
    return [] if share >= 1 else [_meta(_RANDOM), _compare(_BELOW, int(share * 2**32).to_bytes(4, "big"))]


def connects_to(first: int, last: int) -> Rule:
    """The first packet of a TCP connection to one of these ports."""
    return [
        *(_meta(_PROTOCOL), _compare(_EQUAL, _TCP)),
        _payload(_TRANSPORT_HEADER, 2, 2),
        *(_compare(_AT_LEAST, first.to_bytes(2, "big")), _compare(_AT_MOST, last.to_bytes(2, "big"))),
        *(_payload(_TRANSPORT_HEADER, 13, 1), _masked(_SYN[0] | _ACK[0]), _compare(_EQUAL, _SYN)),
    ]


DROP = _expression("immediate", attribute(1, 0), nested(2, nested(2, attribute(1, 0))))
RESET = _expression("reject", attribute(1, 1))


def to_queue(number: int, *, native: bool) -> bytes:
    """Hand the packet to a `relay`. Some kernels have this only as the target that iptables uses."""
    if native:
        return _expression("queue", attribute(1, number.to_bytes(2, "big")))
    settings = struct.pack("=H6x", number)
    return _expression("target", attribute(1, "NFQUEUE"), attribute(2, 0), attribute(3, settings))


def replace(chains: dict[str, list[Rule]], needs: str) -> None:
    """Set all rules at once. The chains stay, since removing one would drop the packets in the queues.

    `needs` names what a kernel that refuses must be lacking.
    """
    changes = [_change(_NEW_TABLE, _TABLE, netlink.CREATE)]
    for name, hook in _HOOKS.items():
        hooked = nested(4, attribute(1, hook), attribute(2, 0)) + attribute(7, "filter")
        changes.append(_change(_NEW_CHAIN, _TABLE + attribute(3, name) + hooked, netlink.CREATE))
        chain = _TABLE + attribute(2, name)
        changes.append(_change(_DELETE_RULE, chain))
        changes += [
            _change(_NEW_RULE, chain + nested(4, *rule), netlink.CREATE | netlink.APPEND)
            for rule in chains[name]
        ]
    try:
        _commit(changes)
    except OSError as error:
        if error.errno in _MISSING:
            raise kernel.Lacking(f"the nodes' kernel lacks {needs}") from None
        raise OSError(f"cannot set the node's firewall: {error.strerror}") from None


def remove() -> None:
    _commit([_change(_DELETE_TABLE, _TABLE)])


def _change(kind: int, attributes: bytes, flags: int = 0) -> bytes:
    return netlink.message(_SUBSYSTEM << 8 | kind, struct.pack("!BxH", _INET, 0) + attributes, flags)


def _commit(changes: list[bytes]) -> None:
    begin, end = (
        netlink.message(kind, struct.pack("!xxH", _SUBSYSTEM)) for kind in (_BATCH_BEGIN, _BATCH_END)
    )
    with netlink.connect(netlink.NETFILTER) as connection:
        netlink.request(connection, b"".join([begin, *changes, end]))
