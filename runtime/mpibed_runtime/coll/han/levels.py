"""HAN's sub-communicators, and where each rank stands in them (ompi/mca/coll/han/coll_han_subcomms.c).

`low` holds the ranks of one node. `up` holds the ranks that have the same place in their nodes.
There are two sets, each made by the first collective that needs it. The pipelined algorithms use the `chosen`
set, which has two communicators at each level that prefer different components. The others use the `plain`
set, which has one.
"""

from functools import cached_property
from typing import NamedTuple

from mpibed_runtime.coll.base.select import PREFERENCE_KEY
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.info import Info

LEVEL_KEY = "ompi_comm_coll_han_topo_level"


class Levels(NamedTuple):
    low: Communicator
    up: Communicator


class RanksByNode:
    """The ranks of a communicator, node by node. Every rank works this out alone."""

    def __init__(self, comm: Communicator) -> None:
        node_of = comm.process.pmix.node_of
        nodes: dict[int, list[int]] = {}
        for rank, member in enumerate(comm.group.members):
            nodes.setdefault(node_of[member], []).append(rank)
        self.comm = comm
        self._nodes = nodes
        self.flat = len(nodes) == comm.size  # no node has two ranks
        # Whether all nodes have equally many ranks.
        self.even = len({len(ranks) for ranks in nodes.values()}) == 1

    def place_of(self, rank: int) -> tuple[int, int]:
        """Give a rank's ranks in its `low` and its `up`. The layout must be even."""
        node = self.comm.process.pmix.node_of[self.comm.group.members[rank]]
        low = self._nodes[node].index(rank)
        same_place = sorted(ranks[low] for ranks in self._nodes.values())
        return low, same_place.index(rank)

    def order(self, low: int) -> list[int]:
        """List the ranks as a gather through each node's rank `low` delivers them."""
        nodes = sorted(self._nodes.values(), key=lambda ranks: ranks[low])
        return [rank for ranks in nodes for rank in ranks]


class SubCommunicators:
    """Makes the two sets on first use.

    That takes collectives on the parent. While `building` is set, HAN must leave those to the module before
    it, or it would recurse.
    """

    def __init__(self, comm: Communicator) -> None:
        self._comm = comm
        self._choices: list[Levels] = []
        self._plain: list[Levels] = []
        self.building = False

    @cached_property
    def layout(self) -> RanksByNode:
        return RanksByNode(self._comm)

    def chosen(self, low: int, up: int) -> Levels:
        if not self._choices:
            lows = [Info([(PREFERENCE_KEY, f"{name},^han")]) for name in ("tuned", "sm")]
            ups = [Info([(PREFERENCE_KEY, f"{name},^han")]) for name in ("libnbc", "adapt")]
            self._choices = self._build(lows, ups)
        return Levels(self._choices[low].low, self._choices[up].up)

    def plain(self) -> Levels:
        if not self._plain:
            han_on_levels = self._comm.process.series.coll.han_on_levels
            preference = (PREFERENCE_KEY, "han" if han_on_levels else "^han")
            low, up = (Info([preference, (LEVEL_KEY, level)]) for level in ("INTRA_NODE", "INTER_NODE"))
            self._plain = self._build([low], [up])
        return self._plain[0]

    def _build(self, low_infos: list[Info], up_infos: list[Info]) -> list[Levels]:
        comm = self._comm
        self.building = True
        try:
            lows = [comm.factory.split_shared(comm, info) for info in low_infos]
            ups = [comm.factory.split(comm, lows[0].rank, comm.rank, info) for info in up_infos]
        finally:
            self.building = False
        comm.owned += lows + ups
        return list(map(Levels, lows, ups))
