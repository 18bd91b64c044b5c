"""Selecting the pml, and checking that the ranks agree (ompi/mca/pml/base/pml_base_select.c).

Every candidate is initialised, the highest priority wins, and the others are finalised. So a pml that loses
has still had its side effects: ob1 has initialised the BTLs.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mpibed_runtime.core.progress import SEED_VARIABLE
from mpibed_runtime.core.selection import Declined, highest, process_name
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.pmix.modex import collects
from mpibed_runtime.pml.base import FRAMEWORK, Pml
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process

CHECK = Parameter("pml_base_check_pml", True, "Check at start-up that the ranks selected the same pml")

_KEY = "pml.base.2.0"


class NoPml(HelpError):
    """Unlike other failures of start-up, this one aborts the job by itself."""

    def __init__(self, host: str, bids: list[Bid]) -> None:
        reasons = "".join(f"\n  {bid.component}: {bid.reason}" for bid in bids)
        super().__init__(
            "find-available:none found",
            "No components were able to be opened in the pml framework. Each is ruled out below;\n"
            f"allow one that can run.\n\n  Host:      {host}\n  Framework: pml\n{reasons}",
        )


class PmlFramework:
    """One process's pml components, and the one `selected`."""

    def __init__(self, process: Process) -> None:
        self.selected: Pml | None = None
        self._process = process
        self._components, self._left_out = FRAMEWORK.find(process.variables)

    def select(self) -> Pml:
        process = self._process
        candidates = {name: self._components[name](process) for name in self._candidates()}
        bids = [self._init(name, pml) for name, pml in candidates.items()]
        best = highest(bids)
        everyone = bids + self._left_out
        process.trace.decision("pml", "", everyone, [best.component] if best else [])
        if best is None:
            process.console.line(f"PML {next(reversed(candidates), '')} cannot be selected")
            raise NoPml(process.pmix.host, everyone)
        self._say(f"selected {best.component} best priority {best.priority}")
        self._say(f"select: component {best.component} selected")
        self.selected = candidates.pop(best.component)
        self.selected.name = best.component
        if seed := os.environ.get(SEED_VARIABLE):
            from mpibed_runtime.pml.seeded import SeededChooser

            process.progress.leave_choices_to(SeededChooser(self.selected, seed))
        for name, loser in candidates.items():
            loser.finalize()
            self._say(f"select: component {name} not selected / finalized")
        process.trace.fact("pml", best.component)
        if process.pmix.world_rank == 0 or not collects(process.variables):
            process.pmix.put(_KEY, best.component)
        return self.selected

    def _candidates(self) -> list[str]:
        # Open MPI compares each name with the start of the whole value, so only a list's first name counts.
        value = self._process.variables.get(FRAMEWORK.filter)
        if not value or value.startswith("^"):
            return list(self._components)
        ignored = [name for name in self._components if not value.startswith(name)]
        self._left_out += [Bid(name, None, f"only the first name of pml={value} counts") for name in ignored]
        return [name for name in self._components if name not in ignored]

    def _init(self, name: str, pml: Pml) -> Bid:
        self._say(f"select: initializing pml component {name}")
        try:
            offer = pml.init()
        except Declined as reason:
            self._say(f"select: init returned failure for component {name}")
            return Bid(name, None, str(reason))
        self._say(f"select: init returned priority {offer.priority}")
        return Bid(name, *offer)

    def _say(self, text: str) -> None:
        self._process.verbose(FRAMEWORK.verbose, 10, text)


def check_consistency(pml: Pml, peers: Iterable[int]) -> None:
    """Compare this pml with rank 0's, or with those of `peers` when the fence collected nothing."""
    process, pmix = pml.process, pml.process.pmix
    if not process.variables.get(CHECK):
        return
    for peer in [pmix.world.start] if collects(process.variables) else peers:
        if peer == pmix.rank:
            continue
        theirs, peer_name = pmix.get(peer, _KEY), process_name(process, peer)
        text = f"check:select: checking my pml {pml.name} against process {peer_name} pml {theirs}"
        process.verbose(FRAMEWORK.verbose, 10, text)
        if theirs != pml.name:
            process.console.line(
                f"{process_name(process, pmix.rank)} selected pml {pml.name}, "
                f"but peer {peer_name} on {pmix.host_of(peer)} selected pml {theirs}"
            )
            raise HelpError(
                "mpi_init:startup:pml-add-procs-fail",
                "At least one MPI process is unreachable from another: they selected different pmls.\n"
                "Name one that every node can run, for example with --mca pml ob1.",
            )
