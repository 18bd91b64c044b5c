"""A run's faults in the order of time, as the terminal and the HTML report show them."""

from typing import NamedTuple

from mpibed.results import Observation
from mpibed.results.faults import FaultEvent

SHOWN_FAULTS = 200


class Row(NamedTuple):
    time: str
    command: str
    note: str
    # Its bar, in percent of the time line. A kill or a heal has no length, and a missed fault no bar.
    start: float | None
    length: float


def rows(run: Observation) -> list[Row]:
    times = [each for event in run.faults for each in (event.seconds, event.until) if each]
    end = 1.1 * max(times, default=1)  # leaves room for the faults that were never healed
    return [_row(event, end) for event in run.faults[:SHOWN_FAULTS]]


def _row(event: FaultEvent, end: float) -> Row:
    command = f"fault {event.command}".strip()
    if event.seconds is None:
        return Row("never", command, event.problem or "", None, 0)
    lasts = not event.killed and not event.command.startswith("heal")
    notes = [
        event.when and f"at '{event.when}'",
        event.node and f"on {event.node}",
        lasts and ("to the end" if event.until is None else f"until {event.until:.2f} s"),
    ]
    length = (event.until or end) - event.seconds if lasts else 0
    note = ", ".join(each for each in notes if isinstance(each, str))
    return Row(f"{event.seconds:.2f} s", command, note, 100 * event.seconds / end, 100 * length / end)
