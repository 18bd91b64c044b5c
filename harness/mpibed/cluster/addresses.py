"""The NICs' addresses, and the links that follow from them."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import (
    IPv4Address,
    IPv4Interface,
    IPv4Network,
    IPv6Address,
    IPv6Interface,
    IPv6Network,
    ip_interface,
)
from itertools import product
from typing import NamedTuple

from mpibed.cluster.spec import NicSpec
from mpibed.support import limits
from mpibed.support.errors import Invalid, Keys
from mpibed.support.sections import Texts
from mpibed.support.text import shortened

Ip = IPv4Address | IPv6Address
Interface = IPv4Interface | IPv6Interface
Network = IPv4Network | IPv6Network

_SPARE_SUBNETS = [IPv4Network(f"10.{second}.0.0/16") for second in range(101, 256)]
_RESERVED_V6 = [IPv6Network("::/8"), IPv6Network("ff00::/8")]
_LABELLED = re.compile(r"(\S+)\s+(?:label\s+)?(\S+)")
_LONGEST_LABEL = 15


class Address(NamedTuple):
    interface: Interface
    label: str | None  # the alias's own name, such as eth0:1
    keys: Keys  # where the case asks for it

    @property
    def is_global(self) -> bool:
        return is_global(self.interface)


def is_global(interface: Interface) -> bool:
    """Every link has fe80::/64, so an address there neither joins two links nor clashes with another."""
    return interface.version == 4 or not interface.is_link_local


class _Wish(NamedTuple):
    """An exact address, or a subnet to take one from."""

    address: Address
    exact: bool


class Addresses:
    """Hands out addresses in order. NICs that name no subnet get one for each NIC name."""

    def __init__(self, written: Iterable[tuple[Keys, dict[str, NicSpec]]]) -> None:
        wishes = [
            wish
            for keys, specs in dict(written).items()
            for name, spec in specs.items()
            for wish in _wishes(name, spec, (*keys, name))
        ]
        named = {wish.address.interface.network for wish in wishes if wish.address.interface.version == 4}
        self._reserved = {wish.address.interface.ip for wish in wishes if wish.exact}
        self._spare = (net for net in _SPARE_SUBNETS if not any(each.overlaps(net) for each in named))
        self._defaults: dict[str, IPv4Network] = {}
        self._free: dict[Network, Iterator[Ip]] = {}
        self._taken: set[Ip] = set()

    def assign(self, name: str, spec: NicSpec, keys: Keys) -> list[Address]:
        """Return a NIC's addresses, in the order in which the kernel lists them."""
        given: dict[Ip, Address] = {}
        for wish, exact in _wishes(name, spec, keys) or [self._default(name, keys)]:
            address = wish if exact else self._next(wish)
            ip = address.interface.ip
            if ip in given:
                raise Invalid(address.keys, f"{name} has {ip} twice")
            if spec.is_connected and address.is_global:
                if ip in self._taken:
                    raise Invalid(
                        address.keys,
                        f"addresses overlap: two connected NICs would have {ip}. Give a `subnet` instead, "
                        "an address for each node, or `connected: false`",
                    )
                self._taken.add(ip)
            given[ip] = address
        return _in_kernel_order(list(given.values()))

    def _default(self, name: str, keys: Keys) -> _Wish:
        if name not in self._defaults:
            if not (subnet := next(self._spare, None)):
                raise Invalid(keys, "no spare subnet is left for it; give it a `subnet`")
            self._defaults[name] = subnet
        return _Wish(Address(IPv4Interface(self._defaults[name]), None, keys), exact=False)

    def _next(self, wish: Address) -> Address:
        subnet = wish.interface.network
        for ip in self._free.setdefault(subnet, iter(subnet.hosts())):
            if ip not in self._reserved and ip not in self._taken:
                return wish._replace(interface=ip_interface(f"{ip}/{subnet.prefixlen}"))
        raise Invalid(wish.keys, f"{subnet} has too few addresses for the NICs on it")


def _in_kernel_order(addresses: list[Address]) -> list[Address]:
    """IPv4 comes first, and there each subnet's first address. Link-local addresses come last."""
    first = {address.interface.network: address for address in reversed(addresses)}

    def place(address: Address) -> tuple[int, bool]:
        if address.interface.version == 4:
            return 4, address is not first[address.interface.network]
        return 6, not address.is_global

    return sorted(addresses, key=place)


class Links:
    """Finds which NICs reach each other.

    Those that share a subnet do. So do NICs of one name whose subnets overlap, as when one node has the wrong
    netmask.
    """

    def __init__(self, connected: Iterable[tuple[str, list[Address]]]) -> None:
        self._joined: dict[Network | str, Network | str] = {}
        by_name: dict[str, set[Network]] = {}
        for name, addresses in connected:
            subnets = [address.interface.network for address in addresses if address.is_global]
            for subnet in subnets[1:]:
                self._join(subnets[0], subnet)
            by_name.setdefault(name, set()).update(subnets)
        for named in by_name.values():
            lengths = {subnet.prefixlen for subnet in named}
            for subnet, length in product(named, lengths):
                if length < subnet.prefixlen and (wider := subnet.supernet(new_prefix=length)) in named:
                    self._join(subnet, wider)
        self._numbers: dict[Network | str, int] = {}

    def number(self, name: str, addresses: list[Address]) -> int:
        """Return the link of a connected NIC. Links are numbered from 0, in the order of asking."""
        subnet = next((address.interface.network for address in addresses if address.is_global), name)
        return self._numbers.setdefault(self._leader(subnet), len(self._numbers))

    def _leader(self, member: Network | str) -> Network | str:
        while member in self._joined:
            member = self._joined[member]
        return member

    def _join(self, one: Network, other: Network) -> None:
        if (leader := self._leader(one)) != (follower := self._leader(other)):
            self._joined[follower] = leader


def refuse_shadowed(links: dict[int, list[Address]]) -> None:
    """Refuse an address in a narrower subnet of another link, to which the kernel would send its packets."""
    subnets = {each.interface.network: link for link in links for each in links[link] if each.is_global}
    lengths = {(subnet.version, subnet.prefixlen) for subnet in subnets}
    for link, addresses in links.items():
        for (interface, _, keys), (version, length) in product(addresses, lengths):
            if version == interface.version and length > interface.network.prefixlen:
                narrower = type(interface.network)((int(interface.ip), length), strict=False)
                if subnets.get(narrower, link) != link:
                    raise Invalid(
                        keys,
                        f"addresses overlap: {interface} lies in {narrower}, the subnet of another link, so "
                        "nothing would reach it. Give both NICs the same subnet, or ones that do not overlap",
                    )


def _wishes(name: str, spec: NicSpec, keys: Keys) -> list[_Wish]:
    """List the exact addresses, and then the subnets in which the NIC has none of those."""
    if spec.address is not None and spec.addresses is not None:
        raise Invalid((*keys, "address"), "give `address` or `addresses`, and not both")
    subnets = [_address(name, *each) for each in _entries(spec.subnet, (*keys, "subnet"))]
    networks = [subnet.interface.network for subnet in subnets]
    key, texts = ("addresses", spec.addresses) if spec.address is None else ("address", spec.address)
    exact = [_address(name, *each, within=networks) for each in _entries(texts, (*keys, key))]
    served = {address.interface.network for address in exact}
    open_subnets = [subnet for subnet in subnets if subnet.interface.network not in served]
    if key == "address" and open_subnets == subnets != []:
        raise Invalid(exact[0].keys, f"{exact[0].interface} is not in the subnet {networks[0]}")
    return [*(_Wish(each, True) for each in exact), *(_Wish(each, False) for each in open_subnets)]


def _entries(texts: Texts | None, keys: Keys) -> list[tuple[str, Keys]]:
    if not isinstance(texts, list):
        return [] if texts is None else [(texts, keys)]
    if not 1 <= len(texts) <= limits.ADDRESSES:
        raise Invalid(
            keys, f"has {len(texts)} entries; give at least 1, up to the limit of {limits.ADDRESSES}"
        )
    return [(text, (*keys, index)) for index, text in enumerate(texts)]


def _address(nic: str, text: str, keys: Keys, within: Iterable[Network] = ()) -> Address:
    """Read `10.7.0.5/24` or `10.7.0.5/24 label eth0:1`. In a subnet of `within` it needs no prefix length."""
    labelled = _LABELLED.fullmatch(text.strip())
    bare, label = labelled.groups() if labelled else (text.strip(), None)
    interface = _interface(bare, list(within), keys)
    if label in (None, nic):
        return Address(interface, None, keys)
    if interface.version == 6:
        raise Invalid(keys, "only an IPv4 address can have a label")
    if not re.fullmatch(rf"{re.escape(nic)}:[A-Za-z0-9_.-]+", label) or len(label) > _LONGEST_LABEL:
        raise Invalid(
            keys,
            f"'{shortened(label)}' is not a label of {nic}: write one such as {nic}:1, "
            f"of up to {_LONGEST_LABEL} characters",
        )
    return Address(interface, label, keys)


def _interface(text: str, within: list[Network], keys: Keys) -> Interface:
    try:
        interface = ip_interface(text)
    except ValueError:
        interface = None
    if interface is None or "%" in text or not ("/" in text or within):
        raise Invalid(
            keys,
            f"'{shortened(text)}' is not an IP address with a prefix length, "
            "such as 10.7.0.0/24 or fd00:7::/64",
        )
    if "/" not in text:
        if not (subnet := next((each for each in within if interface.ip in each), None)):
            raise Invalid(keys, f"{text} is not in the subnet {' or '.join(map(str, within))}")
        interface = ip_interface(f"{text}/{subnet.prefixlen}")
    if isinstance(interface, IPv6Interface):
        if any(map(interface.network.overlaps, _RESERVED_V6)):
            raise Invalid(keys, f"{interface.network} is reserved; use a range such as fd00:7::/64")
    elif (first := interface.network.network_address.packed[0]) in (0, 127) or first >= 224:
        raise Invalid(keys, f"{interface.network} is reserved; use a range such as 10.7.0.0/24")
    return interface
