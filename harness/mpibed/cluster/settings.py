"""What a case may set in a node's kernel: sysctls, the size of /dev/shm, and a firewall."""

import re
from collections.abc import Collection, Mapping

from mpibed.support import limits
from mpibed.support.errors import Invalid, Keys, offer
from mpibed.support.sections import Texts, listed
from mpibed.support.text import shortened

Ports = tuple[tuple[int, int], ...]  # ranges, each with its last port

_SYSCTL_PART = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
_SYSCTL_VALUE = re.compile(r"[ -~\t]{1,1024}")
_SYSCTL_GROUPS = ("core", "ipv4", "ipv6", "unix", "netfilter", "mptcp", "bridge", "sctp", "smc", "mpls")
# A network namespace lacks these, or may only read them. Of net.core it has just the few that are spared.
_OF_THE_MACHINE = re.compile(
    r"net/core/(?!somaxconn$|xfrm_|txrehash$|optmem_max$).*|net/ipv[46]/neigh/default/.*"
    r"|net/ipv4/(tcp_mem|udp_mem|tcp_max_orphans|tcp_low_latency|inet_peer_.*|route/(gc_.*|max_size))"
    r"|net/netfilter/nf_conntrack_(max|buckets|expect_max)"
)
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,6})?) ?(?:([KMGT])(?:i?B)?|B)?", re.IGNORECASE)
_PAGE_BYTES = 4096
_PORTS = re.compile(r"([0-9]{1,5})(?:[-:]([0-9]{1,5}))?")
_LAST_PORT = 65535


def sysctls(written: Mapping[str, str], nics: Collection[str], keys: Keys) -> dict[str, str]:
    """Return the values by their paths under /proc/sys. `nics` are those that a name may mention."""
    if len(written) > limits.SYSCTLS:
        raise Invalid(keys, f"has {len(written)} settings, past the limit of {limits.SYSCTLS}")
    for name, value in written.items():
        if not _SYSCTL_VALUE.fullmatch(value):
            raise Invalid((*keys, name), "needs a value on one line, such as 1")
    return {_sysctl_path(name, nics, (*keys, name)): value for name, value in written.items()}


def nic_of(path: str) -> str | None:
    """Name the one NIC that a sysctl is about."""
    match path.split("/"):
        case [_, _, "conf" | "neigh", nic, _] if nic not in ("all", "default", "lo"):
            return nic
    return None


def _sysctl_path(name: str, nics: Collection[str], keys: Keys) -> str:
    # As for sysctl(8), the separator is a dot or a slash, and with dots a slash stands for a NIC's own dot.
    parts = (
        name.split("/") if name.startswith("net/") else [each.replace("/", ".") for each in name.split(".")]
    )
    if len(parts) > 5 and parts[2] in ("conf", "neigh"):
        parts[3:-1] = [".".join(parts[3:-1])]
    path = "/".join(parts)
    if parts[0] != "net" or _OF_THE_MACHINE.fullmatch(path):
        raise Invalid(
            keys,
            "is not per network namespace, so setting it would change the host. A node can have its own "
            "value of most settings under net.ipv4 and net.ipv6",
        )
    if len(parts) < 3 or not all(map(_SYSCTL_PART.fullmatch, parts)):
        raise Invalid(keys, "not the name of a sysctl, such as net.ipv4.conf.all.rp_filter")
    if parts[1] not in _SYSCTL_GROUPS:
        raise Invalid(keys, f"there is no net.{shortened(parts[1])}; {offer(parts[1], _SYSCTL_GROUPS)}")
    if (nic := nic_of(path)) and nic not in nics:
        raise Invalid(
            keys, f"there is no NIC {shortened(nic)}; {offer(nic, ['all', 'default', 'lo', *nics])}"
        )
    return path


def size(text: str, keys: Keys) -> int:
    """Read a size as tmpfs and `df -h` write it, in powers of 1024."""
    if not (match := _SIZE.fullmatch(text.strip())):
        raise Invalid(keys, f"'{shortened(text)}' is not a size, such as 64M or 1G")
    count = int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))
    if count < _PAGE_BYTES:
        raise Invalid(keys, f"{text} is less than one page of 4K; give a size with its unit, such as 64M")
    if count > limits.SHM_BYTES:
        raise Invalid(keys, f"{text} is past the limit of {limits.SHM_BYTES >> 40}T")
    return count


def parse_ports(text: str) -> Ports:
    """Read ports such as `22,1024-65535`, or raise ValueError."""
    ranges = []
    for part in text.split(","):
        match = _PORTS.fullmatch(part.strip())
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= _LAST_PORT:
            raise ValueError(
                f"'{shortened(part)}' is not a port or a range of ports, such as 5000 or 1024-{_LAST_PORT}"
            )
        ranges.append((first, last))
    if len(ranges) > limits.PORT_RANGES:
        raise ValueError(f"{len(ranges)} ranges of ports are past the limit of {limits.PORT_RANGES}")
    return tuple(ranges)


def ports(texts: Texts | None, keys: Keys) -> Ports:
    try:
        return parse_ports(",".join(listed(texts))) if listed(texts) else ()
    except ValueError as error:
        raise Invalid(keys, str(error)) from None
