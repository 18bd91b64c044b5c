"""coll/ucc: selection and fallbacks as with the UCC library, over the runtime's own algorithms.

UCC hands what it cannot do to the module that held the slot before it. Here that is any reduction
whose operation does not commute.
"""

from collections.abc import Callable
from typing import Any

from mpibed_runtime.coll.algorithms import binomial
from mpibed_runtime.coll.base.component import Component, Declined, Offer
from mpibed_runtime.coll.base.schedule import ScheduleModule
from mpibed_runtime.core.collectives import Slots
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.op import Reduction
from mpibed_runtime.mca.parameter import Parameter, verbosity
from mpibed_runtime.mca.step import step

PRIORITY = Parameter("coll_ucc_priority", 10, "Priority of the ucc coll component")
ENABLE = Parameter("coll_ucc_enable", 0, "Whether the ucc coll component offers itself")
LEAST_RANKS = Parameter("coll_ucc_np", 2, "The fewest ranks of a communicator on which ucc offers itself")
VERBOSE = verbosity("coll_ucc_verbose")


class UccModule(ScheduleModule):
    def __init__(self, comm: Communicator) -> None:
        operations = comm.process.series.coll.ucc_operations
        algorithms = {name: binomial.ALGORITHMS[name] for name in operations}
        super().__init__(comm, blocking=algorithms, nonblocking=algorithms)
        self.slot_names = [slot for name in operations for slot in (name, f"i{name}")]

    def module_enable(self) -> None:
        try:
            save_fallbacks(self)
        except Declined:
            # As in Open MPI, one failure to enable switches UCC off for all later communicators.
            self.comm.process.variables.set(ENABLE, 0)
            raise

    def slots(self) -> Slots:
        slots = super().slots()
        return slots | {name: self._or_fallback(name, own) for name, own in slots.items() if "reduce" in name}

    def report(self, level: int, text: str) -> None:
        """Print a message from `module_enable`. Level 0 is an error, which shows at any verbosity."""
        line = f"coll_ucc_module.c:474 - mca_coll_ucc_module_enable() {text}"
        self.comm.process.verbose(VERBOSE, level, line if level else f"Error: {line}")

    def _or_fallback(self, name: str, own: Callable[..., Any]) -> Callable[..., Any]:
        def reduction(*arguments: object) -> Any:
            if all(op.commutative for op in arguments if isinstance(op, Reduction)):
                return own(*arguments)
            if name not in self.previous:
                raise MpiError(
                    ErrorClass.UNSUPPORTED_OPERATION, f"ucc cannot do this {name}, and has no fallback"
                )
            return self.previous[name](*arguments)

        return reduction


@step
def save_fallbacks(module: UccModule) -> None:
    """Save the present provider of each slot that has one. An empty slot matters only if it is needed."""
    module.keep_previous(*(name for name in module.slot_names if hasattr(module.comm.coll, name)))


class Ucc(Component):
    def comm_query(self, comm: Communicator) -> Offer:
        variables = self.process.variables
        if not variables.get(ENABLE):
            raise Declined(f"coll_ucc_enable is 0 ({variables.source(ENABLE)})")
        if comm.is_inter or comm.size < max(2, variables.get(LEAST_RANKS)):
            raise Declined("intercomm" if comm.is_inter else "comm is too small")
        return Offer(variables.get(PRIORITY), UccModule(comm), "coll_ucc_enable is set")


COMPONENT = Ucc
