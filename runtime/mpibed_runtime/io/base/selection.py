"""Selection of an io component, once per file (ompi/mca/io/base/io_base_file_select.c).

The framework opens at the first call that needs it, so a job without files never reads its variables.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.selection import Declined, highest, show_failure
from mpibed_runtime.io.base.module import IoComponent
from mpibed_runtime.mca.component import Framework
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process

FRAMEWORK = Framework("io", IoComponent, lambda series: ("ompio",))  # type: ignore[type-abstract]


class _Components:
    def __init__(self, process: Process) -> None:
        try:
            found, self.removed = FRAMEWORK.find(process.variables)
        except HelpError as error:
            show_failure(process, error)
            raise MpiError(ErrorClass.OTHER, "the io framework did not open") from None
        self.open = {name: component(process) for name, component in found.items()}


def select_io(process: Process, name: str) -> IoComponent:
    components = process.state(_Components)
    bids = [_bid(each, component, name) for each, component in components.open.items()] + components.removed
    best = highest(bids)
    process.trace.decision("io", f"file {name}", bids, [best.component] if best else [])
    if best is None:
        process.trace.unmodelled("ROMIO, the io component that takes a file when ompio is left out")
        raise MpiError(ErrorClass.OTHER, "ompio is left out, and the Python runtime does not model ROMIO")
    return components.open[best.component]


def _bid(name: str, component: IoComponent, file_name: str) -> Bid:
    try:
        return Bid(name, *component.query(file_name))
    except Declined as reason:
        return Bid(name, None, str(reason))
