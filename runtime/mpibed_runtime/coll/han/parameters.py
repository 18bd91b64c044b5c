"""HAN's MCA variables. Most exist once for each operation."""

from mpibed_runtime.mca.parameter import Parameter, parse_integer
from mpibed_runtime.series import Series

OPERATIONS = ("allgather", "allreduce", "barrier", "bcast", "gather", "reduce", "scatter")
_WITH_DATA = [name for name in OPERATIONS if name != "barrier"]
GLOBAL = "global_communicator"
# What the numbers in coll_han_*_dynamic_*_module stand for.
MODULE_IDS = ("self", "basic", "libnbc", "tuned", "sm", "adapt", "han")

PRIORITY: Parameter[int] = Parameter(
    "coll_han_priority", lambda series: series.coll.han_priority, "Priority of the han coll component"
)


def _one_of(first: str, second: str, name: str, where: str) -> Parameter[int]:
    """Declare the choice between two sub-communicators, each of which prefers one module."""

    def parse(text: str) -> int:
        index = parse_integer(text)
        if index not in (0, 1):
            raise ValueError(f"0 ({first}) or 1 ({second})")
        return index

    return Parameter(name, 0, f"The module to use {where}: 0 {first}, 1 {second}", parse=parse)


def _simple(operation: str) -> Parameter[bool]:
    def default(series: Series) -> bool:
        return operation in series.coll.han_simple

    return Parameter(f"coll_han_use_simple_{operation}", default, "Whether to use the unpipelined algorithm")


def _dynamic(operation: str, level: str) -> Parameter[int]:
    def default(series: Series) -> int:
        between_nodes = "tuned" if operation == "barrier" else series.coll.han_inter_node
        name = {"intra_node": "tuned", "inter_node": between_nodes, GLOBAL: "han"}[level]
        return MODULE_IDS.index(name)

    name = f"coll_han_{operation}_dynamic_{level}_module"
    return Parameter(name, default, "The number of the component that HAN hands this operation to")


LOW_MODULE = {
    name: _one_of("tuned", "sm", f"coll_han_{name}_low_module", "within a node") for name in _WITH_DATA
}
UP_MODULE = {
    name: _one_of("libnbc", "adapt", f"coll_han_{name}_up_module", "between nodes") for name in _WITH_DATA
}
SEGMENT_SIZE = {
    name: Parameter(f"coll_han_{name}_segsize", 65536, "Bytes per segment of the pipeline")
    for name in ("allreduce", "bcast", "reduce")
}
USE_SIMPLE = {name: _simple(name) for name in _WITH_DATA}
DYNAMIC_MODULE = {
    (name, level): _dynamic(name, level)
    for name in (*OPERATIONS, "allgatherv")
    for level in ("intra_node", "inter_node", GLOBAL)
}
