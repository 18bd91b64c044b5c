"""Reads hosts' interfaces from `ip addr` in its long, brief and one-line forms, `ifconfig`, and tables."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from ipaddress import IPv4Interface, IPv6Interface, ip_interface

from mpibed.authoring.reading import terminal
from mpibed.authoring.reading.thread import Line
from mpibed.support import limits

_NAME = r"(?P<name>[A-Za-z][\w.-]{0,14})(?P<alias>:\w+)?(?:@\S+?)?"
_V4 = r"\d{1,3}(?:\.\d{1,3}){3}"
_STARTS = re.compile(
    rf"\s*(?:\d+: )?{_NAME}(?:: <[A-Z]|: flags=|\s+Link encap|\s+(?:UP|DOWN|UNKNOWN)\s|\s+inet6? )"
)
_ADDRESS = re.compile(
    rf"\binet (?:addr:)?(?P<v4>{_V4})(?:/(?P<length>\d+)|.*?(?:netmask |Mask:)(?P<mask>{_V4}"
    rf"|0x[0-9a-f]{{8}}))"
    r"|\binet6 (?:addr: ?)?(?P<v6>[0-9a-f:]+)(?:/|\s+prefixlen )(?P<length6>\d+)"
)
_BRIEF = re.compile(rf"\s({_V4}/\d+|[0-9a-f]*:[0-9a-f:]+/\d+)")
_IN_TABLE = re.compile(
    r"\b((?:eth|en[ops]|ens|em|ib|bond|hsn|docker|virbr|wl|br|net|p\dp|fab"
    rf"|tun)[\w.-]*\d\w*)\W{{1,6}}({_V4}/\d+)"
)
_LABEL = re.compile(
    r"(?i)\W*(?:(?:on|for|from) )?(?:(?:the )?(?:host|node|machine) (?=\S*\d))?([a-z][\w.-]*)\W*"
)
_NO_HOST = re.compile(r"(?i)first|second|third|other|and|output|ifconfig|ip|host|node|here|one|two|\w+ing")


@dataclass
class Interface:
    line: Line
    addresses: dict[IPv4Interface | IPv6Interface, str] = field(default_factory=dict)  # and each one's label
    mtu: int | None = None
    is_down: bool = False


@dataclass
class Host:
    name: str | None
    interfaces: dict[str, Interface] = field(default_factory=dict)


def hosts_in(lines: Iterable[Line]) -> list[Host]:
    """List the hosts in the order in which they are shown, each with the interfaces that have an address."""
    reader = _Reader()
    for line in lines:
        reader.read(line._replace(text=line.text[:400]))
    distinct: dict[object, Host] = {}
    for host in reader.hosts:
        usable = [
            (name, each)
            for name, each in host.interfaces.items()
            if any(a.version == 4 for a in each.addresses)
        ]
        host.interfaces = dict(usable[: limits.NICS])
        if usable:
            distinct.setdefault(frozenset(address for _, each in usable for address in each.addresses), host)
    return list(distinct.values())[: limits.NODES]


class _Reader:
    def __init__(self) -> None:
        self.hosts: list[Host] = []
        self._label: str | None = None  # of the host whose interfaces come next; empty if it names none
        self._current: Interface | None = None
        self._alias = ""

    def read(self, line: Line) -> None:
        text = line.text
        if start := _STARTS.match(text):
            self._open(start["name"], line, again=bool(start["alias"]) or " inet" in start[0])
            self._alias = f"{start['name']}{start['alias']}" if start["alias"] else ""
        elif (pairs := _IN_TABLE.findall(text)) and not _ADDRESS.search(text):
            row = re.match(r"\W*([A-Za-z][\w.-]*)\W+\w", text)
            self._label = (
                row[1]
                if row and row[1] != pairs[0][0] and len(text.replace("|", " ").split()) < 4 * len(pairs) + 2
                else self._label
            )
            for name, address in pairs:
                self._open(name, line, again=False)
                self._add(address, "")
            self._current = None
        elif (
            prompt := terminal.typed(text) if re.search(r"\b(ip|ifconfig)\b", text) else None
        ) and prompt.prompted:
            remote = re.match(r"ssh (?:\w+@)?([A-Za-z][\w.-]*)", prompt.text)
            self._label = remote[1] if remote else prompt.host or self._label
        elif label := _LABEL.fullmatch(text):
            self._label = "" if _NO_HOST.fullmatch(label[1]) else label[1].rstrip(".")
        if self._current:
            self._details(text, is_start=bool(start))

    def _open(self, name: str, line: Line, *, again: bool) -> None:
        """Begin an interface, and a host too if a label came first or the name is taken."""
        last = self.hosts[-1] if self.hosts else None
        is_other = self._label is not None and (last is None or not self._label or self._label != last.name)
        if last is None or is_other or (name in last.interfaces and not again):
            self.hosts.append(Host(self._label or None))
        self._label = None
        self._current = self.hosts[-1].interfaces.setdefault(name, Interface(line))

    def _details(self, text: str, *, is_start: bool) -> None:
        assert self._current
        if mtu := re.search(r"\b(?:mtu |MTU:)(\d{2,5})\b", text):
            self._current.mtu = int(mtu[1])
        if is_start and re.search(r"NO-CARRIER|\bDOWN\b", text):
            self._current.is_down = True
        if found := _ADDRESS.search(text):
            mask = found["mask"] or ""
            length = (
                found["length"] or found["length6"] or (int(mask, 16).bit_count() if "x" in mask else mask)
            )
            label = re.search(r"scope .* ([A-Za-z][\w.-]*:\w+)(?:\\|\s*$)", text)
            self._add(f"{found['v4'] or found['v6']}/{length}", label[1] if label else self._alias)
        elif is_start:
            for address in _BRIEF.findall(text):
                self._add(address, "")

    def _add(self, text: str, label: str) -> None:
        try:
            address = ip_interface(text)
        except ValueError:
            return
        is_own = address.is_loopback or address.is_link_local or address.is_multicast  # the kernel adds these
        if self._current and not is_own and len(self._current.addresses) < 8:
            self._current.addresses[address] = label
