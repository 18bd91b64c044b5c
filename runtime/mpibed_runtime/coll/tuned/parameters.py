"""coll/tuned's variables. Those of one collective count only with coll_tuned_use_dynamic_rules."""

from mpibed_runtime.coll.tuned.catalogue import ALGORITHMS, Choice, names
from mpibed_runtime.mca.parameter import Parameter, verbosity
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.series import Series

PRIORITY = Parameter("coll_tuned_priority", 30, "Priority of the tuned coll component")
VERBOSE = verbosity("coll_tuned_verbose")
USE_DYNAMIC_RULES = Parameter(
    "coll_tuned_use_dynamic_rules", False, "Whether forced algorithms and the file of rules count"
)
RULES_FILE = Parameter("coll_tuned_dynamic_rules_filename", "", "A file of rules for choosing algorithms")
CHAIN_FANOUT = Parameter("coll_tuned_init_chain_fanout", 4, "The default of each collective's chain_fanout")
RADIX = Parameter("coll_tuned_bcast_algorithm_knomial_radix", 4, "The radix of the k-nomial broadcast")


class ForcedAlgorithm(Parameter[str]):
    """Takes a number or a name, and holds the name."""

    def __init__(self, operation: str) -> None:
        listed = ", ".join(f"{number} {name}" for number, name in enumerate(ALGORITHMS[operation], 1))
        super().__init__(f"coll_tuned_{operation}_algorithm", "ignore", f"The algorithm to force: {listed}")
        self._operation = operation

    def value_of(self, text: str, series: Series) -> str:
        known = names(self._operation, series)
        for number, name in enumerate(known):
            if text.strip().lower() in (str(number), name):
                return name
        raise ValueError(", ".join(f'{number}:"{name}"' for number, name in enumerate(known)))


def _for_each(operations: list[str], suffix: str, default: int, help: str) -> dict[str, Parameter[int]]:
    return {name: Parameter(f"coll_tuned_{name}_algorithm_{suffix}", default, help) for name in operations}


FORCED = {operation: ForcedAlgorithm(operation) for operation in ALGORITHMS}
_WITH_SETTINGS = [name for name in ALGORITHMS if name not in ("alltoallv", "barrier", "exscan", "scan")]
SEGMENT_SIZE = _for_each(_WITH_SETTINGS, "segmentsize", 0, "Bytes per segment; 0 for the whole message")
FANOUT = _for_each(_WITH_SETTINGS, "chain_fanout", 4, "The number of chains of the chain algorithm")
TREE_FANOUT = _for_each(_WITH_SETTINGS, "tree_fanout", 4, "As in Open MPI, no algorithm reads it")
MAX_REQUESTS = _for_each(["alltoall", "scatter"], "max_requests", 0, "The most sends at once; 0 for no limit")


def forced_choice(operation: str, variables: Variables) -> Choice:
    choice = Choice(names(operation, variables.series).index(variables.get(FORCED[operation])))
    if operation not in _WITH_SETTINGS:
        return choice
    fanout = FANOUT[operation] if variables.setting(FANOUT[operation]) else CHAIN_FANOUT
    return choice._replace(fanout=variables.get(fanout), segment_size=variables.get(SEGMENT_SIZE[operation]))
