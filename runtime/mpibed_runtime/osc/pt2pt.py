"""osc/pt2pt: windows over point-to-point messages, in the 4.1 series."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.process import THREAD_MULTIPLE
from mpibed_runtime.core.selection import Declined, Offer
from mpibed_runtime.osc.base.memory import Flavor
from mpibed_runtime.osc.base.messages import MessageModule
from mpibed_runtime.osc.base.module import OscComponent, OscModule, WindowSpec

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

PRIORITY = 10  # a constant in Open MPI too, so ompi_info does not show it


class Pt2pt(OscComponent):
    def query(self, comm: Communicator, flavor: Flavor) -> Offer:
        if flavor is Flavor.SHARED:
            raise Declined("it has no shared windows")
        return Offer(PRIORITY, "its fixed priority")

    def select(self, comm: Communicator, spec: WindowSpec) -> OscModule:
        if self.process.thread_level == THREAD_MULTIPLE:
            self.process.console.show_help(
                "mpi-thread-multiple-not-supported",
                "The OSC pt2pt component does not support MPI_THREAD_MULTIPLE, which mpi4py asks for by\n"
                "default. Set mpi4py.rc.threads = False before importing MPI, or use another osc component.",
            )
            raise MpiError(ErrorClass.WIN, "osc/pt2pt does not support MPI_THREAD_MULTIPLE")
        return MessageModule(comm, spec)


COMPONENT = Pt2pt
