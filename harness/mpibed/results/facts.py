"""The facts of a job's ranks, in the shape that checks and results use.

A job may give `btl` by sets of peers (`"16-1023"`), which keeps a large job's facts linear in its size.
"""

from typing import Any

from mpibed.support.ranklist import parse_ranks
from mpibed_runtime.public import Job

Facts = dict[str, Any]

NULLABLE_FACTS = ("pml", "mtl", "smsc", "nic")

# Results list each peer apart up to this many ranks, and keep the sets beyond it.
_BY_PEER_RANKS = 128


def rank_facts(job: Job | None) -> dict[int, Facts]:
    """Return the facts by rank, with a value for every fact."""
    blank = dict.fromkeys(("host", "cpus", *NULLABLE_FACTS))
    return {
        rank: {"rank": rank, **blank, "btl": {}, "comms": {}, "windows": [], **facts}
        for rank, facts in sorted(job.ranks.items() if job else ())
    }


def by_peer(btl: dict[str, list[str]]) -> dict[int, list[str]]:
    spread = {peer: names for peers, names in btl.items() for span in parse_ranks(peers) for peer in span}
    return dict(sorted(spread.items()))


def published(job: Job | None) -> list[Facts]:
    """Return the facts as results give them."""
    ranks = list(rank_facts(job).values())
    if len(ranks) <= _BY_PEER_RANKS:
        for facts in ranks:
            facts["btl"] = {str(peer): names for peer, names in by_peer(facts["btl"]).items()}
    return ranks
