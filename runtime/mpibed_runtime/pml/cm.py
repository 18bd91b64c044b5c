"""pml/cm: messages over one MTL, whose priority it bids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mpibed_runtime.mtl.base import MtlFramework
from mpibed_runtime.pml.base import Pml
from mpibed_runtime.pml.selection import check_consistency

if TYPE_CHECKING:
    from mpibed_runtime.btl.fabric import Fabric
    from mpibed_runtime.btl.transport import Endpoint
    from mpibed_runtime.core.selection import Offer


class Cm(Pml):
    _fabric: Fabric | None = None

    def init(self) -> Offer:
        return self.process.state(MtlFramework).select()

    def enable(self) -> None:
        self._fabric = self.process.state(MtlFramework).open(self.protocol)

    def add_procs(self, peers: Sequence[int]) -> None:
        check_consistency(self, peers)

    def connect(self, peer: int) -> Endpoint:
        assert self._fabric
        return self._fabric.endpoint(peer)

    def finalize(self) -> None:
        if self._fabric:
            self._fabric.close()


COMPONENT = Cm
