"""Decides which records tell of the run's crashes, and which of its hang."""

from collections.abc import Iterator
from itertools import islice

from mpibed.results.evidence import Evidence
from mpibed.running.stacks.records import Location, Record
from mpibed.support.signals import signal_name
from mpibed.support.tools import LAUNCHERS

CRASH_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS")

_WRAPPERS = ("sh", "bash", "dash", "zsh", "time", "timeout")
_DAEMONS = ("orted", "prted", "hydra_pmi_proxy")


def signal_of(record: Record) -> str:
    return signal_name(record.signal.number)


def crashes(records: list[Record], evidence: Evidence) -> Iterator[Record]:
    """Yield a record for each process that died of a signal, or whose handler of a crash ended its job."""
    by_process: dict[tuple[str, int, int], list[Record]] = {}
    for record in records:
        by_process.setdefault((record.node, record.pid, record.started), []).append(record)
    of_children: set[tuple[str, int, int]] = set()  # each crash so far: its node, parent and signal
    job_failed = evidence.exit != 0 or any(launch.status != 0 for launch in evidence.launches)
    for own in by_process.values():
        signalled = [each for each in own if each.kind in ("fatal", "handled") and _counts(each, evidence)]
        if not signalled or any(each.kind in ("sanitizer", "survived") for each in own):
            continue
        last = signalled[-1]
        # After a stack overflow the kernel cannot run the program's handler, and kills with no second signal.
        died = last.kind == "fatal" or last.signal.overflow or signal_of(last) in evidence.signals
        lived_on = own[-1] is not last
        if died or (job_failed and not lived_on):
            of_children.add((last.node, last.parent, last.signal.number))
            # A wrapper, such as `timeout` or the starter of a task, sends itself the signal of its child.
            if last.signal.sender != last.pid or (last.node, last.pid, last.signal.number) not in of_children:
                yield next(each for each in signalled if _led_to(each, last))


def _counts(record: Record, evidence: Evidence) -> bool:
    """A launcher ends its other ranks with signals too, and pipes close in any script."""
    if signal_of(record) in CRASH_SIGNALS:
        return True
    from_launcher = signal_of(record) == "SIGTERM" and record.signal.sender == record.parent
    return signal_of(record) in evidence.signals and not from_launcher


def _led_to(earlier: Record, last: Record) -> bool:
    """Whether the last signal came from the handler of an earlier one, or is that one again."""
    if earlier is last or not _places(earlier):
        return earlier is last
    fault = _places(earlier)[0]
    # No stack leads through a call of a bad pointer, except the one that was taken at that very fault.
    return fault in _places(last) or not fault.binary or not _places(last)


def _places(record: Record) -> list[Location]:
    return [frame.location for thread in islice(record.threads.values(), 1) for frame in thread.native]


def stuck(records: list[Record]) -> list[Record]:
    """Return the records of the job that hung: those that were asked for, or else those of its end."""
    asked = [record for record in records if record.kind == "asked"]
    ended = [record for record in records if record.kind == "fatal" and signal_of(record) == "SIGTERM"]
    # Launchers end other jobs with SIGTERM too. The last job's ranks were all there when its last one ended.
    ended = [record for record in ended if record.when > ended[-1].started]
    launchers = [record for record in asked if record.program in (*LAUNCHERS, *_DAEMONS)]
    return _of_ranks(asked) or _of_ranks(ended) or launchers


def _of_ranks(records: list[Record]) -> list[Record]:
    """Leave out wrapper scripts, and whatever else runs beside the ranks."""
    parents = {(record.node, record.parent) for record in records if record.rank is not None}
    with_mpi = {(record.node, record.rank) for record in records if _uses_mpi(record)}
    return [
        record
        for record in records
        if _uses_mpi(record)
        or (
            record.rank is not None
            and (record.node, record.rank) not in with_mpi
            and (record.node, record.pid) not in parents
            and record.program not in _WRAPPERS
        )
    ]


def _uses_mpi(record: Record) -> bool:
    if record.program in (*LAUNCHERS, *_DAEMONS):
        return False
    files = [frame.file for thread in record.threads.values() for frame in thread.python]
    libraries = [start.binary.path for _, start in record.mappings if start.binary]
    if record.rank is None and any("/mpibed_runtime/main/" in file for file in files):
        return False  # the runtime's mpirun or daemon
    return any("/mpibed_runtime/" in file for file in files) or any("/libmpi" in path for path in libraries)
