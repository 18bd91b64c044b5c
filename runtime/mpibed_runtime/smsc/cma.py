"""smsc/cma: Linux's cross-memory attach, which works between processes of one user namespace."""

import os

from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.smsc.base import Smsc, SmscEndpoint


class Cma(Smsc):
    name = "cma"
    priority = Parameter("smsc_cma_priority", 37, "Priority of the cma component")

    def query(self) -> None:
        super().query()
        self.publish(_user_namespace())

    def endpoint(self, peer: int) -> SmscEndpoint | None:
        record = self.record_of(peer)
        return SmscEndpoint(record[0]) if record and record[1] == _user_namespace() else None


def _user_namespace() -> int:
    try:
        return os.stat("/proc/self/ns/user").st_ino
    except OSError:  # a kernel without user namespaces
        return 0


COMPONENT = Cma
