"""pml/ob1: messages over the BTLs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mpibed_runtime.btl.base import Bml
from mpibed_runtime.core.selection import Offer
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.pml.base import Pml
from mpibed_runtime.pml.selection import check_consistency

if TYPE_CHECKING:
    from mpibed_runtime.btl.transport import Endpoint
    from mpibed_runtime.core.communicator import Communicator

PRIORITY = Parameter("pml_ob1_priority", 20, "Priority of the ob1 component")

# Both only allow shortcuts, so matching in order honours any value.
_ASSERTIONS = ("mpi_assert_no_any_source", "mpi_assert_allow_overtaking")


class Ob1(Pml):
    def init(self) -> Offer:
        self._bml = self.process.state(Bml)
        self._bml.initialise()
        return Offer(
            self.process.variables.get(PRIORITY), f"has the BTLs {', '.join(self._bml.btls) or '(none)'}"
        )

    def enable(self) -> None:
        self._bml.open(self.protocol)

    def add_procs(self, peers: Sequence[int]) -> None:
        check_consistency(self, peers)
        self._bml.add_peers(peers)

    def connect(self, peer: int) -> Endpoint:
        return self._bml.endpoint(peer)

    def finalize(self) -> None:
        self._bml.close()

    def add_comm(self, comm: Communicator) -> None:
        super().add_comm(comm)
        for key in _ASSERTIONS:
            comm.hints.subscribe(key, "false")


COMPONENT = Ob1
