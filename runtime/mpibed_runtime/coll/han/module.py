"""HAN on one communicator: decides for each call between two levels and the module before it."""

from mpibed_runtime.coll.algorithms.buffers import segments
from mpibed_runtime.coll.base.component import Module
from mpibed_runtime.coll.han import parameters, two_level
from mpibed_runtime.coll.han.levels import Levels, SubCommunicators
from mpibed_runtime.core.collectives import Slots
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.op import Reduction
from mpibed_runtime.mca.step import step


class LevelModule(Module):
    """Hands each operation to the component that coll_han_*_dynamic_<level>_module names.

    That is all HAN does on one of its own sub-communicators. If that component does not serve the
    communicator, the operation stays with the module before HAN.
    """

    def __init__(self, comm: Communicator, level: str) -> None:
        super().__init__(comm)
        self._level = level

    def module_enable(self) -> None:
        self.keep_previous("allgather", "allgatherv", *parameters.OPERATIONS)

    def slots(self) -> Slots:
        operations = list(parameters.OPERATIONS)
        if self._level != parameters.GLOBAL:
            operations.append("allgatherv")
        modules = self.comm.coll.modules | {"han": super().slots()}
        names = dict(enumerate(parameters.MODULE_IDS))
        slots = {}
        for operation in operations:
            number = self.comm.process.variables.get(parameters.DYNAMIC_MODULE[operation, self._level])
            provided = modules.get(names.get(number, ""), {})
            slots[operation] = provided.get(operation, self.previous[operation])
        return slots


class HanModule(LevelModule):
    """HAN on a program's communicator.

    As in Open MPI, allreduce and barrier take any layout. The others need equally many ranks on each
    node, and fall back otherwise. They still make the sub-communicators first, which the `comms` fact shows.
    """

    def __init__(self, comm: Communicator) -> None:
        super().__init__(comm, parameters.GLOBAL)
        self._variables = comm.process.variables
        self._subcomms = SubCommunicators(comm)

    def barrier(self) -> None:
        if levels := self._levels("barrier"):
            two_level.barrier(levels)
        else:
            self.previous["barrier"]()

    def allreduce(self, send: memoryview, recv: memoryview, op: Reduction) -> None:
        # Two levels combine the ranks out of order, so the operation has to commute.
        levels = self._levels("allreduce") if op.commutative else None
        if levels is None:
            self.previous["allreduce"](send, recv, op)
        elif self._simple("allreduce"):
            two_level.simple_allreduce(levels, send, recv, op)
        else:
            pipeline = self._segments("allreduce", send, op.itemsize)
            two_level.allreduce(levels, self.send_segments(send, pipeline), recv, op, pipeline)

    @step
    def send_segments(self, send: memoryview, pipeline: list[slice]) -> list[memoryview]:
        """Find this rank's contribution to each segment of a pipelined allreduce."""
        return [send[segment] for segment in pipeline]

    def bcast(self, data: memoryview, root: int) -> None:
        if levels := self._even_levels("bcast"):
            two_level.bcast(levels, data, self._subcomms.layout.place_of(root), self._segments("bcast", data))
        else:
            self.previous["bcast"](data, root)

    def reduce(self, send: memoryview, recv: memoryview, op: Reduction, root: int) -> None:
        if op.commutative and (levels := self._even_levels("reduce")):
            place = self._subcomms.layout.place_of(root)
            two_level.reduce(levels, send, recv, op, place, self._segments("reduce", send, op.itemsize))
        else:
            self.previous["reduce"](send, recv, op, root)

    def gather(self, send: memoryview, recv: memoryview, root: int) -> None:
        if levels := self._even_levels("gather"):
            two_level.gather(levels, self._subcomms.layout, send, recv, self._subcomms.layout.place_of(root))
        else:
            self.previous["gather"](send, recv, root)

    def scatter(self, send: memoryview, recv: memoryview, root: int) -> None:
        if levels := self._even_levels("scatter"):
            two_level.scatter(levels, self._subcomms.layout, send, recv, self._subcomms.layout.place_of(root))
        else:
            self.previous["scatter"](send, recv, root)

    def allgather(self, send: memoryview, recv: memoryview) -> None:
        if levels := self._even_levels("allgather"):
            two_level.allgather(levels, self._subcomms.layout, send, recv)
        else:
            self.previous["allgather"](send, recv)

    def _levels(self, operation: str) -> Levels | None:
        """Give the sub-communicators for an operation, or None if the module before HAN must do it."""
        if self._subcomms.building or self._subcomms.layout.flat:
            return None
        if operation in ("barrier", "allgather") or (self._simple(operation) and operation != "reduce"):
            return self._subcomms.plain()
        get = self._variables.get
        return self._subcomms.chosen(
            get(parameters.LOW_MODULE[operation]), get(parameters.UP_MODULE[operation])
        )

    def _even_levels(self, operation: str) -> Levels | None:
        levels = self._levels(operation)
        return levels if self._subcomms.layout.even else None

    def _simple(self, operation: str) -> bool:
        return self._variables.get(parameters.USE_SIMPLE[operation])

    def _segments(self, operation: str, data: memoryview, itemsize: int = 1) -> list[slice]:
        size = 0 if self._simple(operation) else self._variables.get(parameters.SEGMENT_SIZE[operation])
        return segments(len(data), size, itemsize)
