"""coll/tuned's algorithms, under Open MPI's names. Its place in its table, from 1, is each one's number."""

from importlib import import_module
from typing import NamedTuple

from mpibed_runtime.coll.base.schedule import Algorithm
from mpibed_runtime.series import Series


class Choice(NamedTuple):
    """An algorithm's number, or 0 for none, and its settings."""

    number: int
    fanout: int = 0
    segment_size: int = 0
    max_requests: int = 0
    radix: int = 0


#: {operation: {least ranks: {least bytes: choice}}}
Rules = dict[str, dict[int, dict[int, Choice]]]

# Each is a function in `coll.algorithms`, whose keyword arguments are named after fields of `Choice`.
ALGORITHMS: dict[str, dict[str, str]] = {
    "allgather": {
        "linear": "composed.allgather",
        "bruck": "bruck.allgather",
        "recursive_doubling": "doubling.allgather",
        "ring": "ring.allgather",
        "neighbor": "exchange.neighbour_allgather",
        "two_proc": "exchange.two_rank_allgather",
        "sparbit": "bruck.sparbit_allgather",
    },
    "allgatherv": {
        "default": "composed.allgatherv",
        "bruck": "bruck.allgatherv",
        "ring": "ring.allgatherv",
        "neighbor": "exchange.neighbour_allgatherv",
        "two_proc": "exchange.two_rank_allgatherv",
        "sparbit": "bruck.sparbit_allgatherv",
    },
    "allreduce": {
        "basic_linear": "linear.allreduce",
        "nonoverlapping": "composed.allreduce",
        "recursive_doubling": "doubling.allreduce",
        "ring": "ring.allreduce",
        "segmented_ring": "ring.segmented_allreduce",
        "rabenseifner": "halving.rabenseifner_allreduce",
    },
    "alltoall": {
        "linear": "linear.alltoall",
        "pairwise": "exchange.pairwise_alltoall",
        "modified_bruck": "bruck.alltoall",
        "linear_sync": "exchange.limited_alltoall",
        "two_proc": "exchange.two_rank_alltoall",
    },
    "alltoallv": {"basic_linear": "linear.alltoallv", "pairwise": "exchange.pairwise_alltoallv"},
    "barrier": {
        "linear": "linear.barrier",
        "double_ring": "ring.barrier",
        "recursive_doubling": "doubling.barrier",
        "bruck": "bruck.barrier",
        "two_proc": "exchange.two_rank_barrier",
        "tree": "binomial.barrier",
    },
    "bcast": {
        "basic_linear": "linear.bcast",
        "chain": "pipelined.chain_bcast",
        "pipeline": "pipelined.pipeline_bcast",
        "split_binary_tree": "pipelined.split_binary_bcast",
        "binary_tree": "pipelined.binary_bcast",
        "binomial": "pipelined.binomial_bcast",
        "knomial": "pipelined.knomial_bcast",
        "scatter_allgather": "scattered.doubling_bcast",
        "scatter_allgather_ring": "scattered.ring_bcast",
    },
    "exscan": {"linear": "linear.exscan", "recursive_doubling": "doubling.exscan"},
    "gather": {
        "basic_linear": "linear.gather",
        "binomial": "binomial.gather",
        "linear_sync": "exchange.invited_gather",
    },
    "reduce": {
        "linear": "linear.reduce",
        "chain": "pipelined.chain_reduce",
        "pipeline": "pipelined.pipeline_reduce",
        "binary": "pipelined.binary_reduce",
        "binomial": "pipelined.binomial_reduce",
        "in-order_binary": "pipelined.in_order_reduce",
        "rabenseifner": "halving.rabenseifner_reduce",
    },
    "reduce_scatter": {
        "non-overlapping": "composed.reduce_scatter",
        "recursive_halving": "halving.reduce_scatter",
        "ring": "ring.reduce_scatter",
        "butterfly": "halving.butterfly_reduce_scatter",
    },
    "reduce_scatter_block": {
        "basic_linear": "composed.reduce_scatter_block",
        "recursive_doubling": "doubling.reduce_scatter_block",
        "recursive_halving": "halving.reduce_scatter_block",
        "butterfly": "halving.butterfly_reduce_scatter_block",
    },
    "scan": {"linear": "linear.scan", "recursive_doubling": "doubling.scan"},
    "scatter": {
        "basic_linear": "exchange.one_by_one_scatter",
        "binomial": "binomial.scatter",
        "linear_nb": "exchange.limited_scatter",
    },
}


def names(operation: str, series: Series) -> list[str]:
    """List the names that a series has, by number."""
    return ["ignore", *(name for name in ALGORITHMS[operation] if name not in series.coll.tuned_lacks)]


# Imported now, so that forked ranks share them, and a rank with no free descriptor can still use them.
_MODULES = {
    module: import_module(f"mpibed_runtime.coll.algorithms.{module}")
    for module in {place.partition(".")[0] for places in ALGORITHMS.values() for place in places.values()}
}


def load(operation: str, name: str) -> Algorithm:
    module, _, function = ALGORITHMS[operation][name].partition(".")
    algorithm: Algorithm = getattr(_MODULES[module], function)
    return algorithm


def settings(algorithm: Algorithm, choice: Choice) -> dict[str, int]:
    """Give those of a choice's settings that the algorithm takes."""
    return {name: value for name, value in choice._asdict().items() if name in algorithm.__annotations__}
