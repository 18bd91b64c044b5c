"""What each NIC carried, in the words that `explain` and the HTML report share.

A rank chooses a NIC only under some components. Under btl/tcp none does, so use is told by the counters.
"""

from mpibed.results import NicLayout, Run
from mpibed.support.limits import MIB

# Counts vary from run to run, so two of them differ only if one is this many times the other.
_CLEAR_FACTOR = 16


def is_loaded(nic: NicLayout) -> bool:
    """Whether it sent more than a launch does, by the same measure as the check `used`."""
    return (nic.sent or 0) > MIB


def carried(nic: NicLayout) -> str:
    if not nic.sent:
        return "not measured" if nic.sent is None else "sent nothing"
    amount, units = float(nic.sent), ["B", "KiB", "MiB", "GiB", "TiB"]
    while amount >= 999.5 and units[1:]:
        amount, units = amount / 1024, units[1:]
    return f"sent {amount:.{int(amount < 9.95 and units[0] != 'B')}f} {units[0]}"


def differing_nics(first: Run, second: Run) -> list[tuple[str, tuple[NicLayout, NicLayout]]]:
    """List, with its node, each NIC that carried clearly more in one run than in the other."""
    others = {(node.name, nic.name): nic for node in second.layout for nic in node.nics}
    return [
        (node.name, (nic, other))
        for node in first.layout
        for nic in node.nics
        if (other := others.get((node.name, nic.name))) and _differ(nic, other)
    ]


def _differ(one: NicLayout, other: NicLayout) -> bool:
    if one.sent is None or other.sent is None:
        return False
    less, more = sorted([one.sent, other.sent])
    return more > less * _CLEAR_FACTOR and (not less or is_loaded(one) != is_loaded(other))
