"""pml/cm: messages over one MTL, whose priority it bids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mpibed_runtime.mtl.base import MtlFramework
from mpibed_runtime.pml.base import FabricPml
from mpibed_runtime.pml.selection import check_consistency

if TYPE_CHECKING:
    from mpibed_runtime.core.selection import Offer


class Cm(FabricPml):
    def init(self) -> Offer:
        return self.process.state(MtlFramework).select()

    def enable(self) -> None:
        self.fabric = self.process.state(MtlFramework).open(self.protocol)

    def add_procs(self, peers: Sequence[int]) -> None:
        check_consistency(self, peers)


COMPONENT = Cm
