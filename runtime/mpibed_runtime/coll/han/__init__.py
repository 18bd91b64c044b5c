"""coll/han: two-level collectives, within each node and between nodes, on communicators of its own.

`HanModule` decides for each call whether HAN serves it. `SubCommunicators` makes the two levels, and
`two_level` has the algorithms that run on them.
"""

from mpibed_runtime.coll.base.component import Component, Offer, disqualified, volunteered
from mpibed_runtime.coll.han.levels import LEVEL_KEY
from mpibed_runtime.coll.han.module import HanModule, LevelModule
from mpibed_runtime.coll.han.parameters import PRIORITY
from mpibed_runtime.core.communicator import Communicator


class Han(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        if comm.is_inter or comm.size == 1:
            raise disqualified("han", comm, "intercomm" if comm.is_inter else "comm is too small")
        marked = comm.hints.get(LEVEL_KEY)
        level = None  # only HAN's own sub-communicators have one
        if marked is not None:
            level = "inter_node" if marked == "INTER_NODE" else "intra_node"
        if comm.on_one_node and not (level == "intra_node" and self.process.series.coll.han_on_levels):
            raise disqualified("han", comm, "comm has only local processes")
        priority = self.process.variables.get(PRIORITY)
        if level:
            return volunteered("han", priority, LevelModule(comm, level), f"{LEVEL_KEY} is {marked}")
        return volunteered("han", priority, HanModule(comm), "the ranks are on several nodes")


COMPONENT = Han
