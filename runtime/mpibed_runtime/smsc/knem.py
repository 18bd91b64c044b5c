"""smsc/knem. It publishes nothing: each registered region names its owner. The bytes move as cma's do."""

import os

from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.smsc.base import Region, Smsc, SmscEndpoint


class Knem(Smsc):
    name = "knem"
    priority = Parameter("smsc_knem_priority", 23, "Priority of the knem component")

    def register(self, data: bytes | memoryview) -> Region:
        return super().register(data)._replace(cookie=os.getpid())

    def endpoint(self, peer: int) -> SmscEndpoint:
        return SmscEndpoint(pid=0)


COMPONENT = Knem
