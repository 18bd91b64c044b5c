"""The stand-ins' names and sources."""

from functools import cache
from pathlib import Path

_COLLECTIVES = """allgather allgatherv allreduce alltoall alltoallv alltoallw barrier bcast gather gatherv
    reduce reduce_scatter reduce_scatter_block scatter scatterv"""
_POINT_TO_POINT = "latency multi_lat bw bibw mbw_mr"
_ONE_SIDED = """put_latency put_bw put_bibw get_latency get_bw acc_latency get_acc_latency fop_latency
    cas_latency"""

#: The family of each program. A family is one source file, and one executable under several names.
FAMILY = {
    **{f"{name}_c": name for name in ("hello", "ring", "connectivity")},
    **{f"osu_{name}": "osu_startup" for name in ("hello", "init")},
    **{f"osu_{name}": "osu_pt2pt" for name in _POINT_TO_POINT.split()},
    **{f"osu_{form}{name}": "osu_collective" for form in ("", "i") for name in _COLLECTIVES.split()},
    **{f"osu_{name}": "osu_one_sided" for name in _ONE_SIDED.split()},
}


@cache
def sources() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(Path(__file__).with_name("sources").iterdir())}
