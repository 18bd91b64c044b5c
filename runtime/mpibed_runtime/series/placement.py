"""How the series differ in mpirun's command line, and in mapping, ranking and binding."""

from enum import StrEnum
from typing import NamedTuple


class Launcher(StrEnum):
    """What stands behind mpirun. Each has its own options, and its own rules in `launch.rmaps`."""

    ORTE = "orte"
    PRRTE = "prrte"


class PlacementProfile(NamedTuple):
    launcher: Launcher
    uses_getopt: bool  # takes `--name=value` and unambiguous prefixes, and keeps the first of two `-n`
    refuses_repeated_mca: bool
    usage_status: int  # mpirun's exit status for a bad option
    no_program_status: int
    negative_count_status: int
    bad_hostfile_status: int
    bad_rankfile_status: int  # of a rankfile that allocates the hosts
    adds_slots_of_programs: bool  # when two programs name one host; otherwise the last count stands
    rankfile_allocates: bool  # its lines give the hosts and slots, even beside --host or a hostfile


V41 = PlacementProfile(
    launcher=Launcher.ORTE,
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
    launcher=Launcher.PRRTE,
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
