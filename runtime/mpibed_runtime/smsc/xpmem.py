"""smsc/xpmem. Its selection and modex record are modelled; the bytes move as cma's do."""

from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.smsc.base import Smsc, SmscEndpoint


class Xpmem(Smsc):
    name = "xpmem"
    priority = Parameter("smsc_xpmem_priority", 42, "Priority of the xpmem component")

    def query(self) -> None:
        super().query()
        self.publish()

    def endpoint(self, peer: int) -> SmscEndpoint | None:
        record = self.record_of(peer)
        return SmscEndpoint(record[0]) if record else None


COMPONENT = Xpmem
