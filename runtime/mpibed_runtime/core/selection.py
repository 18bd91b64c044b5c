"""What the frameworks' selections have in common: offers, refusals, and reports of a failure."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.mca.component import ComponentNotFound
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.mca.help import HelpError

# Components that real builds may have and the runtime lacks. A case that asks for one is skipped, whereas
# any other unknown name is an error.
_NOT_MODELLED = {
    "btl": ("ofi", "openib", "portals4", "smcuda", "uct", "ugni", "usnic"),
    "coll": ("cuda", "fca", "ftagree", "hcoll", "monitoring", "portals4", "sync"),
    "io": ("romio321", "romio341"),
    "mtl": ("portals4", "psm"),
    "osc": ("monitoring", "portals4"),
    "pml": ("monitoring", "v", "yalla"),
}


class Declined(Exception):
    """A component cannot run here. The text says why, and becomes the reason of its bid."""


class Offer(NamedTuple):
    """The answer of a component that can run."""

    priority: int
    reason: str


def highest(bids: Iterable[Bid]) -> Bid | None:
    """Pick the highest priority; the first in discovery order wins a tie."""
    offers = [bid for bid in bids if bid.priority is not None]
    return max(offers, key=lambda bid: bid.priority or 0, default=None)


def show_failure(process: Process, error: HelpError) -> None:
    """Show why a framework cannot be used, and record it if the cause is a component that is not modelled."""
    text = error.text
    if isinstance(error, ComponentNotFound) and error.component in _NOT_MODELLED.get(error.framework, ()):
        what = f"the component {error.framework}/{error.component}"
        process.trace.unmodelled(what)
        text += f"\n\nThe Python runtime does not model {what}."
    process.console.show_help(error.topic, text)


def process_name(process: Process, rank: int) -> str:
    """Name a rank as Open MPI's output does: `[[job family,job],rank]`."""
    job, world_rank = process.pmix.name_of(rank)
    return f"[[{process.pmix.job_id & 0xFFFF},{job}],{world_rank}]"
