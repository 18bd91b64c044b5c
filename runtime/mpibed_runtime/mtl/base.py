"""The mtl framework. pml/cm selects one MTL when it is initialised, and bids that MTL's priority.

The vendor's library is modelled: an MTL says which NICs it would use, and data moves over those.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, NamedTuple

from mpibed_runtime.btl.fabric import Fabric
from mpibed_runtime.core.selection import Declined, Offer, highest, show_failure
from mpibed_runtime.mca.component import Framework
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.btl.transport import Sink
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.topology.node import Nic


class Rails(NamedTuple):
    """The NICs at which peers can reach a process, and the name of the one that it sends by."""

    nics: list[Nic]
    chosen: str


class Mtl:
    eager_limit: ClassVar[int]

    def __init__(self, process: Process) -> None:
        self.process = process

    def query(self) -> Offer:
        """Bid for selection, or raise Declined."""
        raise NotImplementedError

    def init(self) -> Rails:
        """Choose the NIC. Only the winner is asked, even if cm then loses."""
        raise NotImplementedError


FRAMEWORK = Framework("mtl", Mtl, lambda series: series.transport.mtls)


class MtlFramework:
    """One process's MTLs. `selected_name` names the one that a selected cm runs on."""

    def __init__(self, process: Process) -> None:
        self.selected_name: str | None = None
        self._process = process
        self._selected: tuple[str, Mtl, Rails] | None = None

    def select(self) -> Offer:
        try:
            components, left_out = FRAMEWORK.find(self._process.variables)
        except HelpError as error:  # this rules out cm, and the job goes on
            show_failure(self._process, error)
            raise Declined(f"the variable {FRAMEWORK.filter.name} is not valid") from None
        modules = {name: component(self._process) for name, component in components.items()}
        bids = [self._query(name, mtl) for name, mtl in modules.items()]
        best = highest(bids)
        self._process.trace.decision("mtl", "", bids + left_out, [best.component] if best else [])
        if best is None or best.priority is None:
            self._say("No component selected!")
            raise Declined("no MTL can run here")
        self._say(f"Selected component [{best.component}]")
        mtl = modules[best.component]
        self._selected = best.component, mtl, mtl.init()
        return Offer(best.priority, f"the priority of mtl/{best.component}")

    def open(self, sink: Sink) -> Fabric:
        assert self._selected
        self.selected_name, mtl, rails = self._selected
        self._process.trace.fact("mtl", self.selected_name)
        self._process.trace.fact("nic", rails.chosen)
        return Fabric(self._process, f"mtl.{self.selected_name}", sink, mtl.eager_limit, *rails)

    def _query(self, name: str, mtl: Mtl) -> Bid:
        self._say(f"Querying component [{name}]")
        try:
            offer = mtl.query()
        except Declined as reason:
            self._say(f"Skipping component [{name}]: {reason}")
            return Bid(name, None, str(reason))
        self._say(f"Query of component [{name}] set priority to {offer.priority}")
        return Bid(name, *offer)

    def _say(self, text: str) -> None:
        self._process.verbose(FRAMEWORK.verbose, 10, f"mca:base:select:(  mtl) {text}")
