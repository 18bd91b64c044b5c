"""The names of the slots. `core/collectives.py` has their arguments."""

from functools import cache

# In the order in which Open MPI looks for one that is missing.
OPERATIONS = (
    "allgather",
    "allgatherv",
    "allreduce",
    "alltoall",
    "alltoallv",
    "alltoallw",
    "barrier",
    "bcast",
    "exscan",
    "gather",
    "gatherv",
    "reduce",
    "reduce_scatter_block",
    "reduce_scatter",
    "scan",
    "scatter",
    "scatterv",
)
NEIGHBOURHOOD = (
    "neighbor_allgather",
    "neighbor_allgatherv",
    "neighbor_alltoall",
    "neighbor_alltoallv",
    "neighbor_alltoallw",
)
BLOCKING = OPERATIONS + NEIGHBOURHOOD
_FORMS = ("{}", "i{}", "{}_init")
SLOTS = tuple(form.format(name) for form in _FORMS for name in BLOCKING)

# The operations that have a root, which is always their last argument.
ROOTED = ("bcast", "gather", "gatherv", "reduce", "scatter", "scatterv")


@cache
def required(inter: bool) -> list[str]:
    """Name the slots without which a communicator cannot be made."""
    operations = [name for name in OPERATIONS if not (inter and name.endswith("scan"))]
    return [form.format(name) for form in _FORMS for name in operations]
