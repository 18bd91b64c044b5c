"""What pml/cm and pml/ucx share: each hands its messages to a vendor's library, which a `Fabric` models."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.pml.base import Pml

if TYPE_CHECKING:
    from mpibed_runtime.btl.fabric import Fabric
    from mpibed_runtime.btl.transport import Endpoint


class FabricPml(Pml):
    """`enable` opens `fabric`. A candidate that lost has none."""

    fabric: Fabric | None = None

    def connect(self, peer: int) -> Endpoint:
        assert self.fabric
        return self.fabric.endpoint(peer)

    def finalize(self) -> None:
        if self.fabric:
            self.fabric.close()
