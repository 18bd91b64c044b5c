"""Selection of an osc component, once per window (ompi/mca/osc/base/osc_base_init.c).

The highest bid wins, and the first in discovery order wins a tie. Only the winner is asked to build the
window: if it fails, there is no second try. Each rank decides alone.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.selection import Declined, highest
from mpibed_runtime.mca.component import Framework
from mpibed_runtime.osc.base.memory import Flavor
from mpibed_runtime.osc.base.module import OscComponent
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.process import Process

FRAMEWORK = Framework("osc", OscComponent, lambda series: series.osc.components)  # type: ignore[type-abstract]


class _Components:
    def __init__(self, process: Process) -> None:
        found, self.removed = FRAMEWORK.find(process.variables)
        self.open = {name: component(process) for name, component in found.items()}
        self.windows = 0


def open_osc(process: Process) -> None:
    process.state(_Components)


def init_osc(process: Process) -> None:
    components = process.state(_Components)
    for name, component in list(components.open.items()):
        try:
            component.init()
        except Declined as reason:
            del components.open[name]
            components.removed.append(Bid(name, None, str(reason)))


def select_osc(comm: Communicator, flavor: Flavor) -> tuple[OscComponent, str]:
    """Give the winner, and the window's name in reports."""
    process = comm.process
    components = process.state(_Components)
    bids = [_bid(name, component, comm, flavor) for name, component in components.open.items()]
    best = highest(bids)
    winner = best.component if best and (best.priority or 0) >= 0 else None
    subject = f"window {components.windows}"
    process.trace.decision("osc", subject, bids + components.removed, [winner] if winner else [])
    if winner is None:
        shared = flavor is Flavor.SHARED and "sm" in components.open
        reasons = "; ".join(f"{bid.component}: {bid.reason}" for bid in bids + components.removed)
        raise MpiError(
            ErrorClass.RMA_SHARED if shared else ErrorClass.WIN, f"no osc component takes it. {reasons}"
        )
    process.trace.fact(("windows", components.windows), winner)
    components.windows += 1
    if process.series.osc.announces_winner:
        process.verbose(FRAMEWORK.verbose, 10, f"select: component {winner} selected")
    return components.open[winner], subject


def _bid(name: str, component: OscComponent, comm: Communicator, flavor: Flavor) -> Bid:
    try:
        return Bid(name, *component.query(comm, flavor))
    except Declined as reason:
        return Bid(name, None, str(reason))
