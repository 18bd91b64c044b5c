"""What the selections of smsc, btl, mtl and pml have in common."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process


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


def process_name(process: Process, rank: int) -> str:
    """Name a rank as Open MPI's output does: `[[job family,job],rank]`."""
    return f"[[{process.pmix.job_id & 0xFFFF},1],{rank}]"
