"""The btl framework, and the bml that picks BTLs for each peer (ompi/mca/bml/r2).

Every component that initialises is kept. A peer gets those of highest exclusivity among the ones that reach
it. Peers on this node are added at start-up and the others at the first send, as in Open MPI, so the `btl`
fact names a remote peer only once something was sent to it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from mpibed_runtime.core.selection import Declined, process_name
from mpibed_runtime.mca.component import ComponentNotFound, Framework
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology.model import format_cpu_list
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.btl.transport import Endpoint, Sink, Transport
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.mca.parameter import Parameter


class Btl:
    """A component. Making one initialises it, and raises Declined if it cannot run."""

    exclusivity: ClassVar[Parameter[int]]
    eager_limit: ClassVar[Parameter[int]]
    #: Whom it reaches, in words.
    reach: ClassVar[str]
    #: Whether it offers put, get and atomics, which osc/rdma asks for.
    has_rdma: ClassVar[bool] = False

    def __init__(self, process: Process) -> None:
        self.process = process

    def open(self, sink: Sink) -> Transport:
        """Take resources and publish the modex record, or raise Declined. Only a selected ob1 asks."""
        raise NotImplementedError

    def reaches(self, peer: int) -> bool:
        raise NotImplementedError

    def eager_bytes(self) -> int:
        return self.process.variables.get(self.eager_limit)


FRAMEWORK = Framework(
    "btl",
    Btl,
    lambda series: series.transport.btls,
    modules={"vader": "sm"},
    aliases=lambda series: series.transport.btl_aliases,
)


class Unreachable(HelpError):
    def __init__(self, process: Process, peer: int, tried: str) -> None:
        pmix = process.pmix
        super().__init__(
            "unreachable proc",
            "At least one pair of MPI processes are unable to reach each other: they share no transport.\n"
            "Under ob1, keep `self` in the btl list, and tcp for a job on several nodes, with an interface\n"
            "that both nodes have.\n\n"
            f"  Process 1 ({process_name(process, pmix.rank)}) is on host: {pmix.host}\n"
            f"  Process 2 ({process_name(process, peer)}) is on host: {pmix.host_of(peer)}\n"
            f"  {tried}",
        )


class Bml:
    """One process's BTLs. `btls` is empty until something calls `initialise`."""

    def __init__(self, process: Process) -> None:
        self.btls: dict[str, Btl] = {}
        self._process = process
        self._components, self._unusable = _find(process)
        self._verbosity = process.variables.get(FRAMEWORK.verbose)
        self._initialised = False
        self._exclusivity: dict[str, int] = {}  # once they are open, of those in `btls`, highest first
        self._transports: dict[str, Transport] = {}
        self._chosen: dict[int, list[str]] = {}
        self._decided: set[tuple[str, ...]] = set()

    def initialise(self) -> None:
        if self._initialised:
            return
        self._initialised = True
        for name, component in self._components.items():
            self._say(10, f"select: initializing btl component {name}")
            try:
                self.btls[name] = component(self._process)
                self._exclusivity[name] = self._process.variables.get(component.exclusivity)
            except Declined as reason:
                self._unusable.append(Bid(name, None, str(reason)))
            outcome = "success" if name in self.btls else "failure"
            self._say(10, f"select: init of component {name} returned {outcome}")

    def open(self, sink: Sink) -> None:
        for name, btl in list(self.btls.items()):
            try:
                self._transports[name] = btl.open(sink)
            except Declined as reason:
                del self.btls[name]
                self._unusable.append(Bid(name, None, str(reason)))
        highest_first = sorted(self.btls, key=self._exclusivity.__getitem__, reverse=True)
        self._exclusivity = {name: self._exclusivity[name] for name in highest_first}

    def close(self) -> None:
        while self._transports:
            self._transports.popitem()[1].close()

    def add_peers(self, peers: Iterable[int]) -> None:
        """Choose the BTLs of the peers that are known at start-up. Raises Unreachable if one has none."""
        self._chosen = {peer: self._choose(peer) for peer in peers}
        alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for peer, names in self._chosen.items():
            alike[tuple(names)].append(peer)
        # Group peers under keys such as "1-15". An entry for each pair of ranks would make the trace huge.
        fact = {format_cpu_list(ranks): names for names, ranks in alike.items() if names}
        self._process.trace.fact("btl", fact)
        for peer, names in self._chosen.items():
            if not names:
                raise self._unreachable(peer)

    def endpoint(self, peer: int) -> Endpoint:
        if peer not in self._chosen:
            self._chosen[peer] = self._choose(peer)
            if self._chosen[peer]:
                self._process.trace.fact(("btl", str(peer)), self._chosen[peer])
        for name in self._chosen[peer]:
            if endpoint := self._transports[name].endpoint(peer):
                header = self._process.series.transport.ob1_header_bytes
                endpoint.eager_limit = self.btls[name].eager_bytes() - header
                return endpoint
        raise self._unreachable(peer)

    def _choose(self, peer: int) -> list[str]:
        chosen: list[str] = []
        for name in self._exclusivity:
            if chosen and self._exclusivity[name] < self._exclusivity[chosen[0]]:
                break
            if self.btls[name].reaches(peer):
                chosen.append(name)
        if self._verbosity >= 1:
            whom = f"{process_name(self._process, peer)} on node {self._process.pmix.host_of(peer)}"
            for name in chosen:
                self._say(1, f"mca: bml: Using {name} btl for send to {whom}")
        self._record(peer, chosen)
        return chosen

    def _record(self, peer: int, chosen: list[str]) -> None:
        """Record one decision for each kind of peer and outcome, not one for each peer."""
        pmix = self._process.pmix
        where = "this node" if pmix.is_local(peer) else "other nodes"
        subject = "itself" if peer == pmix.rank else f"peers on {where}"
        if (subject, *chosen) in self._decided:
            return
        self._decided.add((subject, *chosen))
        bids = [
            Bid(name, self._exclusivity[name], f"reaches {btl.reach}")
            if btl.reaches(peer)
            else Bid(name, None, f"reaches only {btl.reach}")
            for name, btl in self.btls.items()
        ]
        self._process.trace.decision("btl", subject, bids + self._unusable, chosen, "highest exclusivity")

    def _unreachable(self, peer: int) -> Unreachable:
        return Unreachable(self._process, peer, f"BTLs attempted: {' '.join(self.btls)}")

    def _say(self, level: int, text: str) -> None:
        self._process.verbose(FRAMEWORK.verbose, level, text)


def _find(process: Process) -> tuple[dict[str, type[Btl]], list[Bid]]:
    try:
        return FRAMEWORK.find(process.variables)
    except ComponentNotFound as missing:
        successor = process.series.transport.retired_btls.get(missing.component)
        if successor is None:
            raise
        raise HelpError(
            f"btl {missing.component} is dead",
            f'The "{missing.component}" BTL is no longer available in this series.\n'
            f'Write "{successor}" in its place in the btl variable.',
        ) from None
