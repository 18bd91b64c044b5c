"""coll/tuned: picks an algorithm for each call as Open MPI does, by the number of ranks and of bytes.

`fixed` has the default rules. With coll_tuned_use_dynamic_rules, a forced algorithm (`parameters`) or a file
of rules (`rule_file`) comes before them. `catalogue` names the algorithms.
"""

from collections.abc import Sequence
from functools import lru_cache, partial

from mpibed_runtime.coll.base.component import Component, Declined, Module, Offer
from mpibed_runtime.coll.base.schedule import Algorithm, Channel, run
from mpibed_runtime.coll.tuned import catalogue, fixed, parameters
from mpibed_runtime.coll.tuned.catalogue import ALGORITHMS, Choice, Rules
from mpibed_runtime.core.collectives import Slots, Views
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.op import Reduction

# For these, a file of rules goes by the size that the fixed rules go by, times the number of ranks.
_TIMES_RANKS = ("allgather", "alltoall", "exscan", "gather", "reduce_scatter_block", "scan", "scatter")


class TunedModule(Module):
    def __init__(self, comm: Communicator, rules: Rules) -> None:
        super().__init__(comm)
        variables = comm.process.variables
        self._forced: dict[str, Choice] = {}
        self._rules: dict[str, dict[int, Choice]] = {}
        if variables.get(parameters.USE_DYNAMIC_RULES):
            forced = {name: parameters.forced_choice(name, variables) for name in ALGORITHMS}
            self._forced = {name: choice for name, choice in forced.items() if choice.number}
            self._rules = {name: fixed.row_for(rows, comm.size) for name, rows in rules.items() if rows}
        # Programs repeat the same calls, so most find their algorithm ready.
        self._algorithm = lru_cache(maxsize=64)(self._prepare)

    def slots(self) -> Slots:
        """The scans are tuned's only if it has been told how to do them."""
        told = self._forced.keys() | self._rules.keys()
        return {name: getattr(self, name) for name in ALGORITHMS if name in told or not name.endswith("scan")}

    def _choose(self, operation: str, size: int, commutative: bool) -> tuple[Choice, str]:
        ranks = self.comm.size
        told = [(self._forced.get(operation), "forced")]
        if row := self._rules.get(operation):
            from_file = fixed.row_for(row, size * ranks if operation in _TIMES_RANKS else size), "rule file"
            told.insert(0 if self.comm.process.series.coll.tuned_file_first else 1, from_file)
        for choice, source in told:
            if choice and choice.number:
                return choice, source
        return Choice(fixed.algorithm_number(operation, ranks, size, commutative)), "fixed rules"

    def _prepare(self, operation: str, size: int = 0, commutative: bool = True) -> Algorithm:
        """Give the algorithm for a call, which then needs only the arguments of its slot."""
        process = self.comm.process
        choice, source = self._choose(operation, size, commutative)
        names = catalogue.names(operation, process.series)
        if choice.number >= len(names):
            raise MpiError(
                ErrorClass.ARG,
                f"coll/tuned's {source} asks for {operation} {choice.number}, "
                f"and the last algorithm is {len(names) - 1}",
            )
        if not choice.max_requests and operation in parameters.MAX_REQUESTS:
            choice = choice._replace(max_requests=process.variables.get(parameters.MAX_REQUESTS[operation]))
        choice = choice._replace(radix=process.variables.get(parameters.RADIX))
        name = names[choice.number]
        call = f"{operation} of {size} bytes on {self.comm.size} ranks"
        process.verbose(parameters.VERBOSE, 1, f"coll:tuned: {call}: {choice.number} {name} ({source})")
        algorithm = catalogue.load(operation, name)
        channel = Channel.blocking(self.comm, operation)
        return partial(algorithm, channel, **catalogue.settings(algorithm, choice))

    def allgather(self, send: memoryview, recv: memoryview) -> None:
        run(self._algorithm("allgather", len(recv) // self.comm.size)(send, recv))

    def allgatherv(self, send: memoryview, recvs: Views) -> None:
        run(self._algorithm("allgatherv", sum(map(len, recvs)) // self.comm.size)(send, recvs))

    def allreduce(self, send: memoryview, recv: memoryview, op: Reduction) -> None:
        run(self._algorithm("allreduce", len(send), op.commutative)(send, recv, op))

    def alltoall(self, send: memoryview, recv: memoryview) -> None:
        run(self._algorithm("alltoall", len(send) // self.comm.size)(send, recv))

    def alltoallv(self, sends: Views, recvs: Views) -> None:
        run(self._algorithm("alltoallv")(sends, recvs))

    def barrier(self) -> None:
        run(self._algorithm("barrier")())

    def bcast(self, data: memoryview, root: int) -> None:
        run(self._algorithm("bcast", len(data))(data, root))

    def exscan(self, send: memoryview, recv: memoryview, op: Reduction) -> None:
        run(self._algorithm("exscan", op.itemsize)(send, recv, op))

    def gather(self, send: memoryview, recv: memoryview, root: int) -> None:
        block = len(recv) // self.comm.size if self.comm.rank == root else len(send)
        run(self._algorithm("gather", block)(send, recv, root))

    def reduce(self, send: memoryview, recv: memoryview, op: Reduction, root: int) -> None:
        run(self._algorithm("reduce", len(send), op.commutative)(send, recv, op, root))

    def reduce_scatter(self, send: memoryview, recv: memoryview, sizes: Sequence[int], op: Reduction) -> None:
        run(self._algorithm("reduce_scatter", len(send), op.commutative)(send, recv, sizes, op))

    def reduce_scatter_block(self, send: memoryview, recv: memoryview, op: Reduction) -> None:
        block = len(send) // self.comm.size
        run(self._algorithm("reduce_scatter_block", block, op.commutative)(send, recv, op))

    def scan(self, send: memoryview, recv: memoryview, op: Reduction) -> None:
        run(self._algorithm("scan", op.itemsize)(send, recv, op))

    def scatter(self, send: memoryview, recv: memoryview, root: int) -> None:
        block = len(send) // self.comm.size if self.comm.rank == root else len(recv)
        run(self._algorithm("scatter", block)(send, recv, root))


class Tuned(Component):
    def open(self) -> None:
        self._rules: Rules = {}
        variables = self.process.variables
        if variables.get(parameters.USE_DYNAMIC_RULES) and (path := variables.get(parameters.RULES_FILE)):
            from mpibed_runtime.coll.tuned.rule_file import read_rules

            try:
                self._rules = read_rules(path)
            except (OSError, ValueError) as error:
                # Open MPI goes on without the file, and says nothing.
                self.process.verbose(parameters.VERBOSE, 1, f"coll:tuned: ignoring {path}: {error}")

    def comm_query(self, comm: Communicator) -> Offer:
        if comm.is_inter or comm.size == 1:
            raise Declined("intercomm" if comm.is_inter else "comm is too small")
        priority = self.process.variables.get(parameters.PRIORITY)
        return Offer(priority, TunedModule(comm, self._rules), "an intracommunicator of several ranks")


COMPONENT = Tuned
