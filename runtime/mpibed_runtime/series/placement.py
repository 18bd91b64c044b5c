"""How the series differ in mpirun's command line, and in mapping, ranking and binding."""

from enum import StrEnum
from typing import NamedTuple


class LauncherKind(StrEnum):
    """The run-time environment that mpirun belongs to. Each has its own options and `rmaps.Rules`."""

    ORTE = "orte"
    PRRTE = "prrte"


class PlacementProfile(NamedTuple):
    launcher: LauncherKind
    uses_getopt: bool  # takes `--name=value` and unambiguous prefixes, and keeps the first of two `-n`
    refuses_repeated_mca: bool
    usage_status: int  # mpirun's exit status for a bad option
    no_program_status: int
    negative_count_status: int
    bad_hostfile_status: int
    bad_rankfile_status: int  # of a rankfile that allocates the hosts
    adds_slots_of_programs: bool  # whether a host that two programs name gets the sum, or else the last count
    rankfile_allocates: bool  # whether a rankfile gives the hosts and slots even with --host or a hostfile


V41 = PlacementProfile(
    launcher=LauncherKind.ORTE,
    uses_getopt=False,
    refuses_repeated_mca=True,
    usage_status=1,
    no_program_status=1,
    negative_count_status=1,
    bad_hostfile_status=1,
    bad_rankfile_status=1,
    adds_slots_of_programs=False,
    rankfile_allocates=True,
)
V50 = PlacementProfile(
    launcher=LauncherKind.PRRTE,
    uses_getopt=True,
    refuses_repeated_mca=False,
    usage_status=213,
    no_program_status=243,
    negative_count_status=250,
    bad_hostfile_status=250,
    bad_rankfile_status=68,
    adds_slots_of_programs=True,
    rankfile_allocates=False,
)
