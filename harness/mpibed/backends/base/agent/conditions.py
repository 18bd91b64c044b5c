"""Puts a node's network into the condition that the faults in force ask for.

The harness sends the whole condition each time; see `mpibed.backends.base.injector`.
"""

from __future__ import annotations

import time

from . import firewall, kernel, network, system
from .poller import Poller
from .relay import Relay
from .wire import Message

HEALTHY: Message = {"down": [], "lost": [], "blocked": [], "slow": []}
_MOST_SEGMENTS = 65535  # the kernel's default


class Conditions:
    def __init__(self, plan: Message, node: Message, poller: Poller) -> None:
        self._plan, self._node, self._poller = plan, node, poller
        self._down: set[str] = set()
        self._relays: dict[tuple[str, str], Relay] = {}  # by NIC and chain
        self._has_table = self._segments = False
        self.was_faulty = False
        self._set_rules(HEALTHY, {})

    def apply(self, wanted: Message) -> None:
        self.was_faulty = True
        self._set_relays_and_rules(wanted)
        self._segment(any(lost["share"] < 1 for lost in wanted["lost"]))
        down = set(wanted["down"])
        system.run_batch("ip", [f"link set dev {name} down" for name in sorted(down - self._down)])
        network.restore(self._plan, self._node, self._down - down)
        self._down = down

    def close(self) -> None:
        """Leave nothing behind, not even the case's own firewall."""
        if self.was_faulty:
            self.apply(HEALTHY)
        if self._has_table:
            firewall.remove()

    def release_packets(self) -> float | None:
        """Let go the packets that are due, and return the seconds until the next one is."""
        now = time.monotonic()
        for relay in self._relays.values():
            relay.release(now)
        return min((relay.due - now for relay in self._relays.values() if relay.due), default=None)

    def _segment(self, wanted: bool) -> None:
        """Virtual NICs pass up to 64 KiB as one packet, which would be lost or kept as a whole."""
        if wanted != self._segments:
            names = [nic["name"] for nic in self._node["nics"] if not nic["bridge"]]
            most = 1 if wanted else _MOST_SEGMENTS
            system.run_batch("ip", [f"link set dev {name} gso_max_segs {most}" for name in names])
            self._segments = wanted

    def _set_relays_and_rules(self, wanted: Message) -> None:
        names = [nic["name"] for nic in self._node["nics"]]
        needed = {}
        for slow in wanted["slow"]:
            key = slow["nic"], slow["chain"]
            if key not in self._relays:
                self._relays[key] = relay = Relay(2 * names.index(slow["nic"]) + (slow["chain"] == "output"))
                self._poller.watch(relay.fileno(), relay.take)
            needed[key] = relay = self._relays[key]
            relay.delay, relay.rate = slow["delay"], slow["rate"]
        self._set_rules(wanted, needed)
        for key in self._relays.keys() - needed.keys():
            self._poller.unwatch(self._relays[key].fileno())
            self._relays.pop(key).close()

    def _set_rules(self, wanted: Message, relays: dict[tuple[str, str], Relay]) -> None:
        own = [{"nic": None, "ports": self._node["blocked"], "reject": False}]
        rules = [*map(_lost, wanted["lost"]), *_blocked([*wanted["blocked"], *own])]
        if not (rules or relays or self._has_table):
            return
        needs = "nf_tables"
        if any(each["reject"] for each in wanted["blocked"]):
            needs += " with nft_reject_inet"
        if relays:
            needs += " with nft_queue or xt_NFQUEUE"
        try:
            firewall.replace(_chains(rules, relays, native=True), needs)
        except kernel.Lacking:
            firewall.replace(_chains(rules, relays, native=False), needs)
        self._has_table = True


def _lost(lost: Message) -> firewall.Rule:
    which = firewall.comes_from(lost["mac"]) if "mac" in lost else firewall.arrives_on(lost["nic"])
    return [*which, *firewall.by_chance(lost["share"]), firewall.DROP]


def _blocked(blocks: list[Message]) -> list[firewall.Rule]:
    return [
        [
            *firewall.arrives_on(block["nic"]),
            *firewall.connects_to(*ports),
            firewall.RESET if block["reject"] else firewall.DROP,
        ]
        for block in blocks
        for ports in block["ports"]
    ]


def _chains(
    dropping: list[firewall.Rule], relays: dict[tuple[str, str], Relay], *, native: bool
) -> dict[str, list[firewall.Rule]]:
    """A packet that has been in a queue sees no further rule, so the queues come last."""
    chains = {"input": list(dropping), "output": []}
    for (nic, chain), relay in relays.items():
        which = firewall.arrives_on(nic) if chain == "input" else firewall.leaves_by(nic)
        chains[chain].append([*which, firewall.to_queue(relay.number, native=native)])
    return chains
