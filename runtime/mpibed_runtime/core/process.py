"""What a component may know of the process that it runs in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from mpibed_runtime.core.progress import Progress
    from mpibed_runtime.mca.help import Console
    from mpibed_runtime.mca.parameter import Parameter
    from mpibed_runtime.mca.variables import Variables
    from mpibed_runtime.pmix.client import Client
    from mpibed_runtime.series import Series
    from mpibed_runtime.topology import Topology
    from mpibed_runtime.topology.node import Node
    from mpibed_runtime.trace import Trace

S = TypeVar("S")

THREAD_SINGLE, THREAD_FUNNELED, THREAD_SERIALIZED, THREAD_MULTIPLE = range(4)
THREAD_LEVELS = ("single", "funneled", "serialized", "multiple")


class Process:
    def __init__(
        self,
        series: Series,
        node: Node,
        topology: Topology,
        variables: Variables,
        console: Console,
        trace: Trace,
        pmix: Client,
        progress: Progress,
    ) -> None:
        self.series = series
        self.node = node
        self.topology = topology
        self.variables = variables
        self.console = console
        self.trace = trace
        self.pmix = pmix
        self.progress = progress
        self.thread_level = THREAD_MULTIPLE
        self._states: dict[type[Any], object] = {}

    def state(self, kind: type[S]) -> S:
        """Give this process's one instance of a class, such as a framework. The first call makes it."""
        if kind not in self._states:
            self._states[kind] = cast(Any, kind)(self)
        return cast(S, self._states[kind])

    def close_frameworks(self) -> None:
        """Forget every state, so that the next start of MPI selects afresh."""
        self._states.clear()

    def verbose(self, parameter: Parameter[int], level: int, text: str) -> None:
        """Print a line if the variable is at least `level`."""
        if self.variables.get(parameter) >= level:
            self.console.line(text)
