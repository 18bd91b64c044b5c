"""Reads the words of a `fault` command, and checks them against the cluster."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mpibed.cluster import Cluster, Node
from mpibed.cluster.settings import Ports, parse_ports
from mpibed.support import limits
from mpibed.support.errors import offer
from mpibed.support.text import shortened

# Each action's words, and what it does.
ACTIONS = {
    "link-down": ("NODE[:NIC]", "take the NIC down, or all of the node's"),
    "partition": ("NODES [NODES...]", "drop what passes between groups such as n2,n3"),
    "loss": ("NODE[:NIC] PERCENT", "drop packets at random, such as 5%"),
    "delay": ("NODE[:NIC] TIME", "add to each round trip, such as 20ms"),
    "rate": ("NODE[:NIC] RATE", "limit each direction, such as to 10mbit"),
    "block": ("NODE[:NIC] PORTS [--reject]", "take no TCP connections on ports such as 1024-65535"),
    "kill": ("NODE | rank:N", "send SIGKILL to every process of the node, or to one rank"),
    "heal": ("[NODE[:NIC]]", "end the faults of the network, or those of one node or NIC"),
}
USAGE = "".join(
    [
        "usage: fault ACTION ... [--when TEXT]\n\n",
        *(f"  {f'{action} {words}':35}{effect}\n" for action, (words, effect) in ACTIONS.items()),
        "\nWith --when it returns at once, and acts when later output of the script has that text.\n",
    ]
)

_AMOUNT = re.compile(r"([0-9]{1,15}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}) ?([a-z%/]*)")
_SECONDS = {"us": 1e-6, "usec": 1e-6, "ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1}
# As in tc(8), where `mbps` is megabytes. People write it for megabits too, so it is refused.
_BYTES_A_SECOND = {
    f"{prefix}bit{per_second}": 1000**power / 8
    for power, prefix in enumerate(["", "k", "m", "g"])
    for per_second in ("", "/s")
}
# The units, the least and the most of each amount, and how to ask for it.
_AMOUNTS = {
    "loss": ({"%": 0.01}, 0, 1, "a share from 0% to 100%, such as 5%"),
    "delay": (_SECONDS, 0, 60, "a time of up to 60s, such as 20ms"),
    "rate": (_BYTES_A_SECOND, 1000, 1e11, "a rate from 8kbit to 800gbit, such as 10mbit"),
}
_RANK = re.compile(r"rank:([0-9]{1,9})")


@dataclass(frozen=True)
class Fault:
    action: str
    node: str | None = None
    nics: tuple[str, ...] = ()  # all of the node's, unless one was named
    groups: tuple[frozenset[str], ...] = ()
    amount: float = 0  # a share of 1, seconds, or bytes a second
    ports: Ports = ()
    reject: bool = False
    rank: int | None = None


def split_when(words: Sequence[str]) -> tuple[list[str], str | None]:
    """Take `--when TEXT` out of a command's words, or raise ValueError."""
    rest, texts = [], []
    remaining = iter(words)
    for word in remaining:
        if word == "--when":
            texts.append(next(remaining, ""))
        elif word.startswith("--when="):
            texts.append(word.partition("=")[2])
        else:
            rest.append(word)
    if len(texts) > 1 or any(not 0 < len(text) <= limits.WHEN_CHARACTERS or "\n" in text for text in texts):
        raise ValueError(
            f"--when takes one text, of one line and up to {limits.WHEN_CHARACTERS:,} characters"
        )
    return rest, texts[0] if texts else None


def parse_fault(words: Sequence[str], cluster: Cluster) -> Fault:
    """Read the words that `split_when` has left, or raise ValueError."""
    action, *operands = words or [""]
    if action not in ACTIONS:
        raise ValueError(f"unknown fault '{shortened(action)}'; {offer(action, ACTIONS)}")
    reject = action == "block" and "--reject" in operands
    if reject:
        operands.remove("--reject")
    if option := next((word for word in operands if word.startswith("--")), None):
        raise ValueError(f"unknown option '{shortened(option)}'; {offer(option, ['--when'])}")
    match action, operands:
        case "heal", []:
            return Fault(action)
        case (("link-down" | "heal"), [place]):
            return _at(place, action, cluster)
        case "partition", [_, *_]:
            return Fault(action, groups=_groups(operands, cluster))
        case (("loss" | "delay" | "rate"), [place, amount]):
            return replace(_at(place, action, cluster), amount=_amount(amount, action))
        case "block", [place, ports]:
            return replace(_at(place, action, cluster), ports=parse_ports(ports), reject=reject)
        case "kill", [victim] if ":" not in victim:
            return Fault(action, _node(victim, cluster).name)
        case "kill", [victim] if rank := _RANK.fullmatch(victim):
            return Fault(action, rank=int(rank[1]))
    raise ValueError(f"write `fault {action} {ACTIONS[action][0]}`, and quote a --when text that has spaces")


def _node(name: str, cluster: Cluster) -> Node:
    for node in cluster.nodes:
        if node.name.lower() == name.lower():
            return node
    names = [node.name for node in cluster.nodes]
    raise ValueError(f"the cluster has no node '{shortened(name)}'; {offer(name, names)}")


def _at(place: str, action: str, cluster: Cluster) -> Fault:
    name, colon, nic = place.partition(":")
    node = _node(name, cluster)
    nics = [each.name for each in node.nics]
    if colon and nic not in nics:
        raise ValueError(f"{node.name} has no NIC '{shortened(nic)}'; {offer(nic, nics)}")
    return Fault(action, node.name, (nic,) if colon else tuple(nics))


def _groups(words: list[str], cluster: Cluster) -> tuple[frozenset[str], ...]:
    groups = [frozenset(_node(name, cluster).name for name in word.split(",")) for word in words]
    named = frozenset().union(*groups)
    if len(named) < sum(map(len, groups)):
        raise ValueError("a node can be on only one side of a partition")
    if len(groups) == 1:
        groups.append(frozenset(node.name for node in cluster.nodes) - named)
    if not groups[1]:
        raise ValueError("a partition needs a node on each side")
    return tuple(groups)


def _amount(text: str, action: str) -> float:
    units, least, most, wanted = _AMOUNTS[action]
    match = _AMOUNT.fullmatch(text.lower())
    if not (match and match[2] in units and least <= (amount := float(match[1]) * units[match[2]]) <= most):
        raise ValueError(f"'{shortened(text)}' is not {wanted}")
    return float(amount)
