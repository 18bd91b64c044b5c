"""How Open MPI's 4.1 and 5.0 series differ.

A `Series` holds one profile for each area of the runtime, and every difference is a field of a profile. Other
code reads those fields and never tests a version number. `series_of` gives the series that a process models.
"""

from collections.abc import Mapping
from typing import NamedTuple

from mpibed_runtime.series import coll, info, launch, osc, placement, transport

SERIES_VARIABLE = "MPIBED_SERIES"
RELEASE_VARIABLE = "MPIBED_RELEASE"
DEFAULT_SERIES = "5.0"


class Series(NamedTuple):
    name: str
    release: str  # the version that the runtime reports; by default the newest, as it has that one's fixes
    placement: placement.PlacementProfile
    launch: launch.LaunchProfile
    transport: transport.TransportProfile
    coll: coll.CollProfile
    info: info.InfoProfile
    osc: osc.OscProfile


SERIES = {
    "4.1": Series("4.1", "4.1.8", placement.V41, launch.V41, transport.V41, coll.V41, info.V41, osc.V41),
    "5.0": Series("5.0", "5.0.11", placement.V50, launch.V50, transport.V50, coll.V50, info.V50, osc.V50),
}


def series_of(environ: Mapping[str, str]) -> Series:
    series = SERIES[environ.get(SERIES_VARIABLE, DEFAULT_SERIES)]
    release = environ.get(RELEASE_VARIABLE, "")
    return series._replace(release=release) if release.startswith(f"{series.name}.") else series
