"""What placement hands to the launcher."""

from typing import NamedTuple

from mpibed_runtime.topology import Cpus


class Placement(NamedTuple):
    rank: int
    host: str
    program: int  # an index into `Options.programs`
    local_rank: int  # as the launcher counts it, which in 5.0 is not always in order of rank
    cpus: Cpus | None  # None: not bound


class JobMap(NamedTuple):
    placements: list[Placement]  # in order of rank
    slots: int  # of all hosts together: the universe size
    oversubscribed: frozenset[str]  # the hosts that have more ranks than slots
    display: str  # for standard output before the launch: what --display asked for, or ""
    binding_reports: list[tuple[str, str]]  # (host, line) for standard error, if --report-bindings asked
    reason: str  # the policies in force and where each came from, for the trace
