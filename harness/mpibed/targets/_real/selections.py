"""Follows one rank's records, and keeps the selections that they tell of.

Each rule handles one of Open MPI's verbose messages, or one of the probe's own records. What a build does
not show goes in `unseen`, and is never inferred.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from packaging.version import Version

from mpibed.targets._real.records import Record
from mpibed_runtime.public import Bid, Decision

_COLLECTIVES = (
    *("allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "alltoallw", "barrier", "bcast"),
    *("exscan", "gather", "gatherv", "reduce", "reduce_scatter", "reduce_scatter_block", "scan"),
    *("scatter", "scatterv"),
)
_NEIGHBORHOOD = tuple(f"neighbor_{name}" for name in _COLLECTIVES if name.startswith(("allg", "allt")))
# In the order of mca_coll_base_comm_coll_t, in ompi/mca/coll/coll.h.
_SLOTS = [
    form.format(name)
    for family in (_COLLECTIVES, _NEIGHBORHOOD)
    for form in ("{}", "i{}", "{}_init")
    for name in family
]
_SLOTS_BEFORE_4 = [slot for slot in _SLOTS if not slot.endswith("_init")]
_PREDEFINED = {"MPI_COMM_WORLD": "world", "MPI_COMM_SELF": "self"}

Rule = TypeVar("Rule", bound=Callable[..., None])
_RULES: list[tuple[re.Pattern[str], Callable[..., None]]] = []


def _on(kind: str, pattern: str) -> Callable[[Rule], Rule]:
    """Have a method called with the pattern's groups, for each record of that kind that it is found in."""

    def register(method: Rule) -> Rule:
        _RULES.append((re.compile(f"{kind}\t.*?{pattern}"), method))
        return method

    return register


@dataclass
class _Thread:
    """What one thread is in the middle of. Several may create communicators at once."""

    asking: tuple[str, str] = ("", "")  # the framework and component that are being initialised
    comm: dict[str, Any] = field(default_factory=dict)
    coll: Decision | None = None
    osc: Decision | None = None


class Selections:
    def __init__(self, records: Iterable[Record], release: Version, nics: Mapping[str, str] = {}) -> None:
        """`nics` has the NIC behind each of libfabric's domains that goes by another name."""
        self._nics = nics
        self.facts: dict[str, Any] = {}
        self.decisions: list[Decision] = []
        self.unseen: set[str] = set()
        self._per_process: dict[str, Decision] = {}
        self._slots = _SLOTS if release.major >= 4 else _SLOTS_BEFORE_4
        self._ucx_level = ""
        self._osc_bids: list[Bid] = []
        self._others = 0  # communicators so far, besides world and self
        threads: defaultdict[int, _Thread] = defaultdict(_Thread)
        for record in records:
            self._thread = threads[record.thread]
            for pattern, rule in _RULES:
                if match := pattern.match(f"{record.kind}\t{record.text}"):
                    rule(self, *match.groups())
                    break
        self._finish(release)

    def _finish(self, release: Version) -> None:
        """Note the facts that this build did not show, and drop those of an mtl that was not used."""
        comms = self.facts.get("comms", {})
        # A build linked with -Bsymbolic calls its own functions past the probe.
        if "self" in comms and not any("coll" in comm for comm in comms.values()):
            self.unseen |= {"comms.*.coll", "windows"}
        if "pml" in self.facts and release.major >= 5 and "smsc" not in self.facts:
            self.unseen.add("smsc")
        if self.facts.get("pml") != "cm":
            self.facts.pop("mtl", None)
            self.facts.pop("nic", None)
        elif "mtl" not in self.facts:
            self.unseen |= {"mtl", "nic"}

    def _begin(self, framework: str, subject: str = "") -> Decision:
        self.decisions.append(Decision(framework, subject, [], []))
        return self.decisions[-1]

    def _of_process(self, framework: str) -> Decision:
        if framework not in self._per_process:
            self._per_process[framework] = self._begin(framework)
        return self._per_process[framework]

    def _choose(self, framework: str, component: str) -> None:
        self.facts[framework] = component
        self._of_process(framework).chosen[:] = [component]

    @staticmethod
    def _bid(decision: Decision | None, component: str, priority: str | None, reason: str = "") -> None:
        """Record a component's first answer; later messages only repeat it less exactly."""
        if decision and all(bid.component != component for bid in decision.bids):
            decision.bids.append(Bid(component, None if priority is None else int(priority), reason))

    # pml, mtl, btl, smsc

    @_on("line", r"select: initializing (pml|part) component (\w+)")
    def _initialising(self, framework: str, component: str) -> None:
        self._thread.asking = (framework, component)

    @_on("line", r"select: init returned (?:priority (-?\d+)|failure for component (\w+))")
    def _initialised(self, priority: str | None, failed: str | None) -> None:
        framework, component = self._thread.asking
        if framework == "pml" and failed in (None, component):
            level = self._ucx_level if component == "ucx" else ""
            reason = level or ("it declined" if failed else "")
            self._bid(self._of_process("pml"), component, priority, reason)
        elif failed and failed == self.facts.get("mtl"):
            self._of_process("mtl").chosen.clear()

    @_on("line", r"selected (\w+) best priority")
    def _best(self, component: str) -> None:
        if self._thread.asking[0] == "pml":
            self._choose("pml", component)

    @_on("line", r"\(  mtl\) Query of component \[(\w+)\] set priority to (-?\d+)")
    def _mtl_bid(self, component: str, priority: str) -> None:
        self._bid(self._of_process("mtl"), component, priority)

    @_on("line", r"\(  mtl\) Selected component \[(\w+)\]")
    def _mtl(self, component: str) -> None:
        self._choose("mtl", component)

    # 4.1 prints the NIC after `provider:`. 5.0 prints the provider there, and then the NIC after `domain:`.
    @_on("line", r"mtl:ofi:provider:(?:domain:)? (\S+)")
    def _nic(self, name: str) -> None:
        self._choose("nic", self._nics.get(name, name))

    @_on("line", r"provider: (\S+) dist: (\d+)")
    def _nic_distance(self, name: str, distance: str) -> None:
        self._bid(self._of_process("nic"), self._nics.get(name, name), None, f"distance {distance}")

    @_on("line", r"bml: Using (\w+) btl for send to \[.*,(\d+)\] on node")
    def _btl(self, component: str, peer: str) -> None:
        components = self.facts.setdefault("btl", {}).setdefault(peer, [])
        if component not in components:
            components.append(component)

    @_on("line", r"mca_smsc_base_select: (?:could not select )?component (\w+)(?: priority=(-?\d+))?")
    def _smsc_bid(self, component: str, priority: str | None) -> None:
        self._bid(self._of_process("smsc"), component, priority, "" if priority else "it declined")

    @_on("line", r"mca_smsc_base_select: selected shared-memory single-copy component: (\w+)")
    def _smsc(self, component: str) -> None:
        self._choose("smsc", component)

    @_on("line", r"mca_smsc_base_select: no shared-memory")
    def _no_smsc(self) -> None:
        self.facts["smsc"] = None

    @_on("line", r"(support level is .*)")
    def _ucx_support(self, level: str) -> None:
        self._ucx_level = level

    @_on("line", r"osc_ucx_component\.c:\d+ returning priority (-?\d+)")
    def _osc_ucx_priority(self, priority: str) -> None:
        self._osc_bids = [Bid("ucx", int(priority), self._ucx_level)]

    # coll

    @_on("line", r"coll:base:comm_select: new communicator: (.*) \(cid")
    def _communicator(self, name: str) -> None:
        if name not in _PREDEFINED:
            self._others += 1
        key = _PREDEFINED.get(name, str(self._others))
        self._thread.comm = {"enabled": [], "failed": []}
        self.facts.setdefault("comms", {})[key] = self._thread.comm
        self._thread.coll = self._begin("coll", key)

    @_on("line", r"coll:(\w+):comm_query .*\): (.*); disqualifying myself")
    def _coll_reason(self, component: str, reason: str) -> None:
        self._bid(self._thread.coll, component, None, reason)

    @_on("line", r"coll:base:comm_select: component (?:not )?available: (\w+)(?:, priority: (-?\d+))?")
    def _coll_bid(self, component: str, priority: str | None) -> None:
        self._bid(self._thread.coll, component, priority, "" if priority else "it declined")

    @_on("line", r"coll:base:comm_select: component disqualified: (\w+) \(due to communicator info key")
    def _coll_excluded(self, component: str) -> None:
        self._bid(self._thread.coll, component, None, "excluded by ompi_comm_coll_preference")

    @_on("line", r"coll:base:comm_select: selecting +(\w+), priority +\d+, (Enabled|Disabled)")
    def _coll_enabled(self, component: str, result: str) -> None:
        if self._thread.coll:
            self._thread.comm["enabled" if result == "Enabled" else "failed"].append(component)
            self._thread.coll.chosen[:] = self._thread.comm["enabled"]

    @_on("table", "(.+)")
    def _coll_table(self, classes: str) -> None:
        providers = (re.search(r"_coll_(\w+)_module_t", name) for name in classes.split())
        self._thread.comm["coll"] = {
            slot: by[1] for slot, by in zip(self._slots, providers, strict=False) if by
        }

    # osc

    @_on("window", "")
    def _window(self) -> None:
        self._thread.osc = self._begin("osc", f"window {len(self.facts.get('windows', []))}")

    @_on("line", r"select: component (\w+) selected")
    def _osc_named(self, component: str) -> None:
        if self._thread.osc:
            self._thread.osc.chosen[:] = [component]

    @_on("osc", r"(?:mca_osc_(\w+)\.so)?$")
    def _window_made(self, component: str | None) -> None:
        decision, self._thread.osc = self._thread.osc, None
        if decision:
            # If no message named the component, the library that made the window does.
            if component and not decision.chosen:
                decision.chosen.append(component)
            decision.bids.extend(self._osc_bids)
            self.facts.setdefault("windows", []).extend(decision.chosen)
            if not decision.chosen:
                self.unseen.add("windows")
