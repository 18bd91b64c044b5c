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
    amount, unit = float(nic.sent), "B"
    for larger in ("KiB", "MiB", "GiB", "TiB"):
        if amount >= 999.5:  # it would round to four digits
            amount, unit = amount / 1024, larger
    decimals = 1 if amount < 9.95 and unit != "B" else 0
    return f"sent {amount:.{decimals}f} {unit}"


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
    differs_in_kind = less == 0 or is_loaded(one) != is_loaded(other)
    return more > less * _CLEAR_FACTOR and differs_in_kind
