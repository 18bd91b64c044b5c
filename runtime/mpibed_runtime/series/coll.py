"""How the series differ in collectives, and in the names of communicators."""

from typing import NamedTuple


class CollProfile(NamedTuple):
    components: tuple[str, ...]  # in the discovery order of real builds, which breaks ties
    failure_status: int  # of a job whose world lacks a collective
    communicator_word: str  # as in "MPI COMM 3 DUP FROM 0"
    han_priority: int
    han_on_levels: bool  # HAN also serves its own intra-node and inter-node communicators
    han_simple: tuple[str, ...]  # the operations that are unpipelined by default
    han_inter_node: str  # the component that HAN hands operations to between nodes, barrier aside
    ucc_operations: tuple[str, ...]  # in the order in which UCC saves their fallbacks
    tuned_lacks: tuple[str, ...]  # the algorithms that coll/tuned does not have
    tuned_file_first: bool  # a file of rules comes before a forced algorithm


_UCC = ("allreduce", "barrier", "bcast", "alltoall", "alltoallv", "allgather", "allgatherv", "reduce")

V41 = CollProfile(
    components=("sm", "tuned", "self", "adapt", "libnbc", "basic", "inter", "han", "ucc"),
    failure_status=1,
    communicator_word="COMMUNICATOR",
    han_priority=0,
    han_on_levels=False,
    han_simple=(),
    han_inter_node="basic",
    ucc_operations=(*_UCC, "reduce_scatter_block"),
    tuned_lacks=("sparbit",),
    tuned_file_first=True,
)
V50 = CollProfile(
    components=("adapt", "basic", "han", "inter", "libnbc", "self", "tuned", "sm", "ucc"),
    failure_status=14,
    communicator_word="COMM",
    han_priority=35,
    han_on_levels=True,
    han_simple=("gather",),
    han_inter_node="tuned",
    ucc_operations=(
        *_UCC,
        "gather",
        "gatherv",
        "reduce_scatter_block",
        "reduce_scatter",
        "scatter",
        "scatterv",
    ),
    tuned_lacks=(),
    tuned_file_first=False,
)
