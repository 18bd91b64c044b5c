"""Fills a communicator's table from the components (ompi/mca/coll/base/coll_base_comm_select.c).

The offers are sorted by ascending priority, ties in discovery order, and the preferred ones are moved to
the end. They are enabled in that order, and the last writer of each slot wins.
"""

from collections.abc import Callable
from typing import NamedTuple

from mpibed_runtime.coll.base import slots
from mpibed_runtime.coll.base.component import FRAMEWORK, Component, Declined, Offer, say
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.process import Process
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.trace import Bid

PREFERENCE_KEY = "ompi_comm_coll_preference"
HIGHEST_PRIORITY = 100


class Preference(NamedTuple):
    preferred: list[str]
    excluded: list[str]

    @classmethod
    def parse(cls, value: str) -> "Preference":
        """Read `a,b,^c,d`, which prefers a and b, and excludes c and d.

        As in Open MPI, only the first ^ is stripped. A later `^e` matches no component.
        """
        names = [name for name in value.split(",") if name]
        for index, name in enumerate(names):
            if name.startswith("^"):
                return cls(names[:index], [name[1:], *names[index + 1 :]])
        return cls(names, [])

    def enable_order(self, offers: dict[str, Offer]) -> list[str]:
        order = sorted(offers, key=lambda name: offers[name].priority)
        for name in reversed(self.preferred):
            if name in offers:
                order.remove(name)
                order.append(name)
        return order


class CollFramework:
    """The open components of this process."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._verbosity = process.variables.get(FRAMEWORK.verbose)
        kinds, self._absent = FRAMEWORK.find(process.variables)
        self._components = {name: kind(process) for name, kind in kinds.items()}
        self._keep_those_that(lambda component: component.open())

    def init_query(self) -> None:
        self._keep_those_that(lambda component: component.init_query())

    def select(self, comm: Communicator) -> None:
        """Fill `comm.coll`, and record how. Raise HelpError if a required slot stays empty."""
        self._say(9, f"new communicator: {comm.name} (cid {comm.cid})")
        value = comm.hints.get(PREFERENCE_KEY)
        preference = Preference.parse(value or "")
        bids: dict[str, Bid] = {}
        offers = self._query(comm, preference, bids)
        providers: dict[str, str] = {}
        failed = []
        for name in preference.enable_order(offers):
            try:
                providers |= self._enable(comm, name, offers[name])
            except Declined as declined:
                failed.append(name)
                bids[name] = bids[name]._replace(reason=f"its enable failed: {declined}")
            outcome = "Disabled" if name in failed else "Enabled"
            self._say(9, f"selecting  {name:>10}, priority {offers[name].priority:3}, {outcome}")
        enabled = list(comm.coll.modules)
        rule = "enabled from the lowest priority up"
        if value:
            rule += f", under {PREFERENCE_KEY}={value}"
        self.process.trace.decision("coll", comm.label, [*bids.values(), *self._absent], enabled, rule)
        self.process.trace.fact(
            ("comms", comm.label), {"enabled": enabled, "failed": failed, "coll": providers}
        )
        self._check_table(comm, offers)

    def _keep_those_that(self, succeed: Callable[[Component], None]) -> None:
        for name, component in list(self._components.items()):
            try:
                succeed(component)
            except Declined as declined:
                del self._components[name]
                self._absent.append(Bid(name, None, str(declined)))

    def _query(self, comm: Communicator, preference: Preference, bids: dict[str, Bid]) -> dict[str, Offer]:
        """Give the eligible offers in discovery order, and note every answer in `bids`."""
        offers = {}
        for name, component in self._components.items():
            if name in preference.excluded:
                self._say(10, f"component disqualified: {name} (due to communicator info key)")
                bids[name] = Bid(name, None, f"excluded by {PREFERENCE_KEY}")
                continue
            try:
                offer = component.comm_query(comm)
            except Declined as declined:
                self._say(10, f"component not available: {name}")
                self._say(10, f"component disqualified: {name} (priority -1 < 0)")
                bids[name] = Bid(name, None, str(declined))
                continue
            priority = min(offer.priority, HIGHEST_PRIORITY)
            self._say(10, f"component available: {name}, priority: {priority}")
            if priority < 0:
                self._say(10, f"component disqualified: {name} (priority {priority} < 0)")
                bids[name] = Bid(name, priority, "a negative priority drops out")
                continue
            offers[name] = offer._replace(priority=priority)
            reason = f"preferred by {PREFERENCE_KEY}" if name in preference.preferred else offer.reason
            bids[name] = Bid(name, priority, reason)
        return offers

    def _enable(self, comm: Communicator, name: str, offer: Offer) -> dict[str, str]:
        offer.module.module_enable()
        provided = comm.coll.modules[name] = offer.module.slots()
        vars(comm.coll).update(provided)
        return dict.fromkeys(provided, name)

    def _check_table(self, comm: Communicator, offers: dict[str, Offer]) -> None:
        filled = vars(comm.coll)
        missing = [slot for slot in slots.required(comm.is_inter) if slot not in filled]
        if not missing:
            return
        topic = "no-function-available" if offers else "none-available"
        what = f"for {missing[0]} on" if offers else "on"
        raise HelpError(
            f"comm-select:{topic}",
            f"Of the coll components, none of them said that they could be used {what} a new\n"
            "communicator. A full table takes basic for the blocking collectives and libnbc for the\n"
            f"nonblocking ones. Check the variable coll, and the info key {PREFERENCE_KEY}.\n\n"
            f"  Communicator: {comm.name or comm.cid}\n"
            f"  Enabled:      {', '.join(comm.coll.modules) or 'none'}",
            self.process.series.coll.failure_status,
        )

    def _say(self, level: int, text: str) -> None:
        if self._verbosity >= level:
            say(self.process, level, f"coll:base:comm_select: {text}")
