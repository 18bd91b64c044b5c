"""The interface of a coll component (ompi/mca/coll/coll.h).

A component lives as long as the process. It is opened before the modex, asked once after it whether it
can run (`init_query`), and then asked for a module on each new communicator (`comm_query`). Modules are
enabled from the lowest priority up, and each writes the slots that it provides over the table:

    class Noisy(Module):
        def module_enable(self):
            self.keep_previous("barrier")

        def barrier(self):
            print("barrier on", self.comm.name)
            self.previous["barrier"]()

    class COMPONENT(Component):
        def comm_query(self, comm):
            return Offer(90, Noisy(comm))

Any of these calls may raise `Declined` with its reason, which `mpibed explain` shows.
"""

from typing import NamedTuple

from mpibed_runtime.coll.base.slots import SLOTS
from mpibed_runtime.core.collectives import Slots
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.process import Process
from mpibed_runtime.core.selection import Declined as Declined
from mpibed_runtime.mca.component import Framework


class Module:
    """A component's part in one communicator. It provides the slots that it has methods for."""

    def __init__(self, comm: Communicator) -> None:
        self.comm = comm
        self.previous: Slots = {}

    def module_enable(self) -> None:
        """Prepare to serve. `comm.coll` holds what the modules before this one provide."""

    def slots(self) -> Slots:
        """Give the functions to install, by slot name."""
        return {name: getattr(self, name) for name in SLOTS if hasattr(self, name)}

    def keep_previous(self, *names: str) -> None:
        """Save the present providers of these slots in `previous`, and decline if one has none."""
        for name in names:
            if not hasattr(self.comm.coll, name):
                reason = f"no underlying {name}"
                say(self.comm.process, 1, f"{title(self.comm)}: {reason}; disqualifying myself")
                raise Declined(reason)
            self.previous[name] = getattr(self.comm.coll, name)


class Offer(NamedTuple):
    """A module and its priority: 0 to 100, or negative to drop out."""

    priority: int
    module: Module
    reason: str = "offers itself"


class Component:
    def __init__(self, process: Process) -> None:
        self.process = process

    def open(self) -> None:
        """Called before the modex, so what is put here reaches the peers."""

    def init_query(self) -> None:
        """Called once, after the modex."""

    def comm_query(self, comm: Communicator) -> Offer:
        raise Declined("it has no comm_query")


FRAMEWORK = Framework("coll", Component, lambda series: series.coll.components)


def say(process: Process, level: int, text: str) -> None:
    """Print a line if coll_base_verbose is at least `level`."""
    process.verbose(FRAMEWORK.verbose, level, text)


def title(comm: Communicator) -> str:
    return f"({comm.cid}/{comm.name})"


def disqualified(component: str, comm: Communicator, reason: str) -> Declined:
    """Print a component's own line about declining, and give the exception to raise."""
    say(comm.process, 10, f"coll:{component}:comm_query {title(comm)}: {reason}; disqualifying myself")
    return Declined(reason)


def volunteered(component: str, priority: int, module: Module, reason: str) -> Offer:
    """Make the offer of sm, adapt or han. These print a verbose line, and decline at a negative priority."""
    if priority < 0:
        raise disqualified(component, module.comm, "priority too low")
    say(module.comm.process, 10, f"coll:{component}:comm_query {title(module.comm)}: pick me! pick me!")
    return Offer(priority, module, reason)
