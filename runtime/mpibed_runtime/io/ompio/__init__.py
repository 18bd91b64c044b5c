"""io/ompio: Open MPI's own MPI-IO, on a file system that all nodes share.

Open MPI builds it from four more frameworks. Here each is one module with one behaviour: `fs` opens and
deletes, `fbtl` moves bytes, `fcoll` makes collective reads, and `sharedfp` keeps the shared pointer.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.core.selection import Offer
from mpibed_runtime.io.base.module import IoComponent, IoModule
from mpibed_runtime.io.ompio import fs
from mpibed_runtime.io.ompio.module import OmpioModule
from mpibed_runtime.mca.parameter import Parameter, parse_integer

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.subscribers import Hints

PRIORITY = Parameter("io_ompio_priority", 30, "Priority of the ompio component")
BYTES_PER_AGGREGATOR = Parameter(
    "io_ompio_bytes_per_agg",
    32 << 20,
    "Bytes that the aggregator of a collective read takes in one cycle; the hint cb_buffer_size overrides it",
)


class Ompio(IoComponent):
    def query(self, name: str) -> Offer:
        return Offer(self.process.variables.get(PRIORITY), PRIORITY.name)

    def open(self, comm: Communicator, name: str, amode: int, hints: Hints) -> IoModule:
        if hints.get("collective_buffering") == "false":
            return OmpioModule(comm, name, amode, None)
        hinted = parse_integer(hints.get("cb_buffer_size") or "")
        cycle_bytes = hinted if hinted > 0 else self.process.variables.get(BYTES_PER_AGGREGATOR)
        return OmpioModule(comm, name, amode, max(cycle_bytes, 1))

    def delete(self, name: str) -> None:
        fs.delete(name)


COMPONENT = Ompio
